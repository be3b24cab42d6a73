#include "tests/support/tensors.h"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <utility>

#include "core/base/status.h"

namespace reaxis::testing {
namespace {

template <std::size_t kWidth>
void CopyRow(const std::byte* from, Index stride, Index count, std::byte* to) {
  for (Index i = 0; i < count; ++i) {
    std::memcpy(to + i * kWidth, from + i * stride * static_cast<Index>(kWidth), kWidth);
  }
}

}  // namespace

Tensor Gathered(const Tensor& tensor, Shape shape, Indices strides, Index first) {
  NewTensor result({tensor.spec.dtype, shape});
  const Index width = ElementSize(tensor.spec.dtype);
  const auto copy_row = width == 1   ? CopyRow<1>
                        : width == 2 ? CopyRow<2>
                        : width == 4 ? CopyRow<4>
                        : width == 8 ? CopyRow<8>
                                     : CopyRow<16>;
  if (shape.empty()) shape = strides = {1};
  const Index count = ElementCount(shape);
  Indices position(shape.size());
  for (Index done = 0; done < count; done += shape.back()) {
    copy_row(&tensor.data.bytes[first * width], strides.back(), shape.back(),
             &result.bytes()[done * width]);
    for (DimensionIndex axis = Rank(shape) - 2; axis >= 0; --axis) {
      first += strides[axis];
      if (++position[axis] < shape[axis]) break;
      first -= strides[axis] * std::exchange(position[axis], 0);
    }
  }
  return result.tensor();
}

Indices AxesFromFront(const std::optional<Indices>& axes, const Shape& shape) {
  Indices result = axes ? *axes : RemainingAxes({}, shape);
  for (Index& axis : result) axis = FromFront(axis, Rank(shape));
  return result;
}

Indices RemainingAxes(const Indices& axes, const Shape& shape) {
  Indices rest(shape.size());
  std::iota(rest.begin(), rest.end(), 0);
  for (const Index axis : axes) rest.erase(std::ranges::find(rest, axis));
  return rest;
}

Tensor Reshaped(Tensor tensor, Shape shape) {
  REAXIS_CHECK(ElementCount(shape) == ElementCount(tensor.spec.shape));
  tensor.spec.shape = std::move(shape);
  return tensor;
}

Tensor Transposed(const Tensor& tensor, const Indices& axes) {
  if (std::ranges::is_sorted(axes)) return tensor;
  const Indices dense = DenseStrides(tensor.spec.shape, 1);
  Shape shape;
  Indices strides;
  for (const Index axis : axes) {
    shape.push_back(tensor.spec.shape[axis]);
    strides.push_back(dense[axis]);
  }
  return Gathered(tensor, shape, strides);
}

Tensor Stretched(const Tensor& tensor, const Shape& shape, DimensionIndex first_axis) {
  const Indices dense = DenseStrides(tensor.spec.shape, 1);
  Indices strides(shape.size());
  for (DimensionIndex axis = 0; axis < Rank(dense); ++axis) {
    if (tensor.spec.shape[axis] != 1) strides[first_axis + axis] = dense[axis];
  }
  return Gathered(tensor, shape, strides);
}

Tensor Casted(const Tensor& tensor, DType dtype, bool round_to_nearest) {
  if (tensor.spec.dtype == dtype) return tensor;
  const Numbers from(tensor);
  NewTensor to({dtype, tensor.spec.shape});
  const Index spacing = IsComplex(dtype) && !IsComplex(tensor.spec.dtype) ? 2 : 1;
  for (Index i = 0; i < from.size(); ++i) to.Set(i * spacing, from[i], round_to_nearest);
  return to.tensor();
}

Tensor Untransposed(const Tensor& tensor, const Indices& axes) {
  Indices sources = RemainingAxes({}, tensor.spec.shape);
  std::ranges::sort(sources, {}, [&](Index axis) { return axes[axis]; });
  return Transposed(tensor, sources);
}

Shape CommonShape(const Shape& first, const Shape& second) {
  Shape shape(std::max(first.size(), second.size()), 1);
  for (const Shape& each : {first, second}) {
    std::transform(each.rbegin(), each.rend(), shape.rbegin(), shape.rbegin(),
                   [](Index extent, Index so_far) { return extent == 1 ? so_far : extent; });
  }
  return shape;
}

}  // namespace reaxis::testing
