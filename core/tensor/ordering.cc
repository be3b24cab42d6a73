#include "core/tensor/ordering.h"

#include <algorithm>

#include "core/tensor/buffer.h"

namespace reaxis {

absl::InlinedVector<DType, 2> ResultTypes(const Ordering& ordering, DType dtype) {
  const auto* sorting = std::get_if<Sorting>(&ordering);
  if (sorting == nullptr) return {std::get<Quantiles>(ordering).dtype};
  absl::InlinedVector<DType, 2> dtypes;
  if (sorting->gives_values) dtypes.push_back(dtype);
  if (sorting->gives_indices) dtypes.push_back(DType::kInt64);
  return dtypes;
}

Index ResultLength(const Ordering& ordering, Index length) {
  const auto* sorting = std::get_if<Sorting>(&ordering);
  return sorting != nullptr ? std::min(sorting->keep, length)
                            : std::ssize(std::get<Quantiles>(ordering).q);
}

OrderWorkspace::OrderWorkspace(const Ordering& ordering, DType dtype, Index length) {
  const auto* sorting = std::get_if<Sorting>(&ordering);
  const bool has_records = sorting != nullptr && (sorting->gives_indices || sorting->keep < length);
  if (length <= kLongestRowInLane) {
    // Very short rows go many vectors at a time, which hides the planning of their transposition.
    constexpr Index kSmallestPart = 16 << 10;
    keys = spare = std::max((length + 1) * kCacheLine, kSmallestPart);
    records = has_records ? keys : 0;
    return;
  }
  const Index key_width = std::max<Index>(ElementSize(dtype), 2);
  keys = RoundUp(length * key_width, kCacheLine);
  records = has_records ? RoundUp(length * 8, kCacheLine) : 0;
  spare = !has_records && key_width == 2 ? keys : 0;
}

}  // namespace reaxis
