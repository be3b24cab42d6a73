#include "core/tensor/shape.h"

#include "core/base/status.h"
#include "core/tensor/dtype.h"

namespace reaxis {

absl::StatusOr<Index> ByteSize(const TensorSpec& spec) {
  if (spec.shape.size() > kMaxRank) {
    return Invalid("rank ", spec.shape.size(), " is above the most, ", kMaxRank);
  }
  for (const Index extent : spec.shape) {
    if (extent < 0) return Invalid("shape ", spec.shape, " has the negative extent ", extent);
  }
  if (SizeFits(spec.shape, ElementSize(spec.dtype))) return DataBytes(spec);
  return Invalid(spec, " overflows: its extents must multiply to less than 2^63 bytes");
}

bool SizeFits(std::span<const Index> shape, Index element_size) {
  Index bytes = element_size;
  for (const Index extent : shape) {
    if (extent != 0 && __builtin_mul_overflow(bytes, extent, &bytes)) return false;
  }
  return true;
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
