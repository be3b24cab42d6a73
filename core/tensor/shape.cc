#include "core/tensor/shape.h"

#include "core/base/status.h"
#include "core/tensor/dtype.h"

namespace reaxis {

absl::StatusOr<Index> ByteSize(const TensorSpec& spec) {
  if (spec.shape.size() > kMaxRank) {
    return Invalid("rank ", spec.shape.size(), " is above the most, ", kMaxRank);
  }
  Index bytes = ElementSize(spec.dtype);
  bool empty = false;
  for (const Index extent : spec.shape) {
    if (extent < 0) return Invalid("shape ", spec.shape, " has the negative extent ", extent);
    if (extent == 0) {
      empty = true;
    } else if (__builtin_mul_overflow(bytes, extent, &bytes)) {
      return Invalid(spec, " overflows: its extents must multiply to less than 2^63 bytes");
    }
  }
  return empty ? 0 : bytes;
}

Indices DenseStrides(std::span<const Index> shape, Index unit) {
  Indices strides(shape.size());
  for (DimensionIndex axis = Rank(shape) - 1; axis >= 0; --axis) {
    strides[axis] = unit;
    unit *= shape[axis];
  }
  return strides;
}

}  // namespace reaxis
