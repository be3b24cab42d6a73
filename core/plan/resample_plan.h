#pragma once

#include "core/tensor/resampling.h"

namespace reaxis {

// What makes a pass resize one axis of its view. The axes are in the order in which the source is
// stored. The target may be only a part of the resized tensor, and the view is then the part of the
// source that it needs.
struct ResamplePlan {
  // The positions of the view that so many of the target need, from `position` on.
  Taps Needs(Index position, Index count) const {
    const Taps reach = Reach(resampling, first + position, count);
    return {reach.first - first_of_source, reach.count};
  }

  Resampling resampling;
  DimensionIndex axis = 0;
  DType dtype;    // Of the target, as are
  Shape extents;  // these.
  // Where the target and the view start on the whole axis.
  Index first = 0;
  Index first_of_source = 0;
};

}  // namespace reaxis
