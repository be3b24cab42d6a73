// Resizes one axis of a box that is in memory, tile by tile on all threads.
//
// The kernel sums whole vectors of elements that lie end to end, so it is fastest on an outer axis.
// For the innermost one, or the width of packed pixels, a tile is transposed to make it an outer
// one, unless narrow vectors cost less: with few taps, or for pixels of 8 bits.
#pragma once

#include <memory>
#include <span>

#include "core/exec/task_runner.h"
#include "core/exec/tiles/tile_reader.h"
#include "core/plan/resample_plan.h"

namespace reaxis {

struct ResampledBox {
  const ResamplePlan& plan;
  Box box;                     // Of the target.
  std::span<const Taps> taps;  // For each position of the box along the axis, as are
  const double* weights;       // these.

  // What the box needs of the view: loaded, or else as a box of the resize that makes it. Each tile
  // then makes its own part, which stays in that thread's cache.
  LoadedPiece source;
  std::unique_ptr<const ResampledBox> earlier;
};

absl::Status ResampleTiles(const ResampledBox& box, const Destination& destination,
                           TaskRunner& runner);

}  // namespace reaxis
