// Resizes one axis of a box that is in memory, tile by tile on all threads.
//
// The kernel sums whole vectors of elements that lie end to end, so it is fastest on an outer axis.
// For the innermost one, or the width of packed pixels, a tile is transposed to make it an outer
// one, unless it has so few taps that narrow vectors cost less.
#pragma once

#include <span>

#include "core/exec/task_runner.h"
#include "core/exec/tile_reader.h"
#include "core/plan/resample_plan.h"

namespace reaxis {

struct ResampledBox {
  const ResamplePlan& plan;
  Box box;             // Of the target.
  LoadedPiece source;  // What the box needs of the view.
  Destination destination;
  std::span<const Taps> taps;  // For each position of the box along the axis, as are
  const double* weights;       // these.
};

absl::Status ResampleTiles(const ResampledBox& box, TaskRunner& runner);

}  // namespace reaxis
