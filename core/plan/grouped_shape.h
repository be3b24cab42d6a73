// The shape of an array whose elements each belong to one of a number of groups.
#pragma once

#include <algorithm>

#include "core/tensor/box.h"

namespace reaxis {

// An element's group is the dot product of its position and `places`. So an axis with place 0 runs
// within a group, and the others are the digits of the group's number.
struct GroupedShape {
  // Numbers the groups row-major over these axes, which ascend.
  static GroupedShape Keeping(const Shape& extents, const Indices& kept_axes) {
    GroupedShape shape{extents, Indices(extents.size(), 0)};
    const Indices places = DenseStrides(Pick(extents, kept_axes), 1);
    for (std::size_t digit = 0; digit < places.size(); ++digit) {
      shape.places[kept_axes[digit]] = places[digit];
    }
    return shape;
  }

  Index groups() const {
    Index count = 1;
    for (DimensionIndex axis = 0; axis < Rank(extents); ++axis) {
      if (places[axis] != 0) count *= extents[axis];
    }
    return count;
  }

  // The box of groups [first, first + count), which must be one.
  Box Part(Index first, Index count) const {
    Box box = Box::Whole(extents);
    for (DimensionIndex axis = 0; axis < Rank(extents); ++axis) {
      if (places[axis] == 0) continue;
      box.origin[axis] = first / places[axis] % extents[axis];
      box.extents[axis] = std::clamp<Index>(count / places[axis], 1, extents[axis]);
    }
    return box;
  }

  Shape extents;
  Indices places;
};

}  // namespace reaxis
