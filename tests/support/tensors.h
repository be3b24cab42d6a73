// Plain operations on whole tensors, which the reference is written in.
#pragma once

#include <optional>

#include "tests/support/expected.h"

namespace reaxis::testing {

inline Index FromFront(Index position, Index count) {
  return position < 0 ? position + count : position;
}

// Counted from the front, in the order given. Absent means all.
Indices AxesFromFront(const std::optional<Indices>& axes, const Shape& shape);

// The axes that are not among `axes`, ascending.
Indices RemainingAxes(const Indices& axes, const Shape& shape);

Tensor Reshaped(Tensor tensor, Shape shape);
Tensor Transposed(const Tensor& tensor, const Indices& axes);

// The tensor, whose axes line up with those of `shape` from `first_axis` on, stretched to it.
Tensor Stretched(const Tensor& tensor, const Shape& shape, DimensionIndex first_axis);

Tensor Casted(const Tensor& tensor, DType dtype, bool round_to_nearest = false);

// The tensor that `axes` would transpose into this one.
Tensor Untransposed(const Tensor& tensor, const Indices& axes);

// Element [i, j, ...] of the result is element first + i * strides[0] + j * strides[1] + ...
Tensor Gathered(const Tensor& tensor, Shape shape, Indices strides, Index first = 0);

// The shape that NumPy broadcasts two shapes to.
Shape CommonShape(const Shape& first, const Shape& second);

// The same change to the answer and to its bounds.
template <typename Change>
Expected Changed(const Expected& expected, Change change) {
  return {change(expected.tensor), change(expected.lowest), change(expected.highest)};
}

}  // namespace reaxis::testing
