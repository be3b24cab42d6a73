// The parts of a pass that depend on indices, which are known only when it runs.
#pragma once

#include <array>

#include "core/ops/primitive.h"
#include "core/plan/view.h"

namespace reaxis {

// Stops the run before the pass, unless the indices that it is about to use are in range.
struct RangeCheck {
  IndexRange range;
  std::array<Window, 2> extremes;  // The least and the greatest index, as 64-bit integers.
};

// What makes a fold one by labels. They are its second view, and its targets have an axis for them
// before the kept ones. It keeps an order of its own, so the fold's `order` means nothing.
struct LabelPlan {
  Index count = 0;
  Index at_once = 0;  // Those that one sweep of the input serves.
};

// What makes a pass a gather. Its views are the source and the indices, each one window with no
// program. The source's window shows where each element would come from if its index were 0.
//
// The axes are in the order in which the source is stored. A slab is all that the indices can reach
// from some positions of the outer axes. Boxes are runs.
struct GatherPlan {
  enum class Reading {
    kInPlace,  // The source is in memory.
    kSlabs,    // It is read slab by slab, and each slab serves all the boxes that need it.
    kCells,    // Each box reads just the stretches that its indices name, in stored order.
  };

  Index extent = 0;  // Of the axis that the indices count along.
  Index step = 0;    // Its stride in the source.
  DimensionIndex outer_axes = 0;
  Reading reading = Reading::kInPlace;
};

}  // namespace reaxis
