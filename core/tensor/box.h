// A box is a range on each axis. Everything that is too large to handle whole is handled by box.
#pragma once

#include <optional>
#include <span>

#include "core/tensor/shape.h"

namespace reaxis {

struct Box {
  static Box Whole(const Shape& extents) { return {Indices(extents.size(), 0), extents}; }

  Indices origin;
  Shape extents;
};

std::optional<Box> Intersect(const Box& a, const Box& b);

inline Index Dot(std::span<const Index> position, std::span<const Index> strides) {
  Index offset = 0;
  for (std::size_t axis = 0; axis < position.size(); ++axis) {
    offset += position[axis] * strides[axis];
  }
  return offset;
}

// 0, 1, ..., rank - 1.
Indices AllAxes(DimensionIndex rank);

// The axes below `rank` that are not among `axes`, ascending.
Indices OtherAxes(const Indices& axes, DimensionIndex rank);

// The values at these axes, in that order.
Indices Pick(std::span<const Index> values, std::span<const Index> axes);

// A run is a box whose elements follow one another in row-major order.
bool IsRun(std::span<const Index> box, std::span<const Index> extents);

// Fills `origin` and `box` with the longest run that starts at element `first` and has at most
// `limit` elements, and returns how many it has.
Index RunAt(std::span<const Index> extents, Index first, Index limit, Index* origin, Index* box);

// Cuts `region` into boxes of one shape, smaller at the far edges.
class BoxGrid {
 public:
  // `order` lists the axes from the slowest to the fastest; none means row-major.
  BoxGrid(Box region, Shape box, Indices order = {});

  Index size() const { return size_; }
  Box operator[](Index position) const;

 private:
  Box region_;
  Shape box_;
  Indices order_;
  Shape counts_;
  Index size_ = 1;
};

}  // namespace reaxis
