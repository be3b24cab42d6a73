// Arithmetic on shapes that ByteSize has accepted, so none of it overflows.
#pragma once

#include <limits>
#include <span>

#include "reaxis/tensor.h"

namespace reaxis {

// The number of an axis, or a rank.
using DimensionIndex = int;

// One integer for each axis: strides, a position or an order of axes.
using Indices = Shape;

inline constexpr Index kMaxIndex = std::numeric_limits<Index>::max();

inline DimensionIndex Rank(std::span<const Index> shape) {
  return static_cast<DimensionIndex>(shape.size());
}

// Whether the extents that are not 0 multiply, in bytes, to an Index. The rest of this file may
// then be used on the shape.
bool SizeFits(std::span<const Index> shape, Index element_size);

inline Index ElementCount(std::span<const Index> shape) {
  Index count = 1;
  for (const Index extent : shape) count *= extent;
  return count;
}

inline Index DataBytes(const TensorSpec& spec) {
  return ElementCount(spec.shape) * ElementSize(spec.dtype);
}

// Row-major strides, of which the last is `unit`.
Indices DenseStrides(std::span<const Index> shape, Index unit);

constexpr Index CeilDiv(Index value, Index divisor) {
  return value / divisor + (value % divisor != 0 ? 1 : 0);
}
constexpr Index RoundUp(Index value, Index multiple) { return CeilDiv(value, multiple) * multiple; }

// For costs, which are not negative and may pass any bound: these stop at kMaxIndex.
inline Index SaturatingAdd(Index a, Index b) { return a > kMaxIndex - b ? kMaxIndex : a + b; }
inline Index SaturatingMultiply(Index a, Index b) {
  Index product = 0;
  return __builtin_mul_overflow(a, b, &product) ? kMaxIndex : product;
}

}  // namespace reaxis
