// The groups of elements that the reference folds, and sums over them.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <utility>

#include "tests/support/tensors.h"

namespace reaxis::testing {

// An exact value, and the size of the terms that made it, as NewExpected::Set takes them.
struct Answer {
  Real value = 0;
  Real scale = 0;
};

inline Answer Relative(Real value) { return {value, std::abs(value)}; }

// Neumaier's compensated sum, which in long doubles is exact for every purpose here.
class Sum {
 public:
  void Add(Real term) {
    const Real next = total_ + term;
    lost_ += std::abs(total_) >= std::abs(term) ? total_ - next + term : term - next + total_;
    total_ = next;
    scale_ += std::abs(term);
  }

  Real value() const { return std::isfinite(total_) ? total_ + lost_ : total_; }
  Answer answer() const { return {value(), scale_}; }

 private:
  Real total_ = 0;
  Real lost_ = 0;
  Real scale_ = 0;
};

// One row of a tensor whose folded axes come last; for a complex one, one part of that row.
struct Group {
  // Calls visit(value, index) for each element that is not left out.
  template <typename Visit>
  void ForEach(Visit visit) const {
    for (Index i = 0; i < length; ++i) {
      const Index element = row * length + i;
      if (labels != nullptr && (*labels)[element] != label) continue;
      if (mask != nullptr && (*mask)[element] == 0) continue;
      if (skip_nan &&
          (std::isnan(x[element * parts]) || std::isnan(x[(element + 1) * parts - 1]))) {
        continue;
      }
      visit(x[element * parts + part], i);
    }
  }

  // The terms are of the elements as float64 holds them.
  template <typename Term>
  Answer SumOf(Term term) const {
    Sum sum;
    ForEach([&](Real value, Index) { sum.Add(term(Real{static_cast<double>(value)})); });
    return sum.answer();
  }

  Index Count() const {
    if (mask == nullptr && labels == nullptr && !skip_nan) return length;
    Index count = 0;
    ForEach([&](Real, Index) { ++count; });
    return count;
  }

  const Numbers& x;
  const Numbers* mask = nullptr;
  bool skip_nan = false;
  Index row = 0;
  Index length = 0;
  Index parts = 1;
  Index part = 0;
  const Numbers* labels = nullptr;  // If there are any, only the elements with `label` count.
  Index label = 0;
};

inline std::uint64_t Wrapped(Real integer) {
  return integer < 0 ? static_cast<std::uint64_t>(static_cast<std::int64_t>(integer))
                     : static_cast<std::uint64_t>(integer);
}

inline Answer Unwrapped(std::uint64_t bits, DType input) {
  return {KindOf(input) == DTypeKind::kUnsigned ? static_cast<Real>(bits)
                                                : static_cast<std::int64_t>(bits)};
}

inline bool IsInexact(DType dtype) { return IsFloat(PartType(dtype)); }
inline DType FloatType(DType dtype) { return IsInexact(dtype) ? dtype : DType::kFloat64; }
inline DType WideType(DType dtype) {
  if (IsInexact(dtype)) return dtype;
  return KindOf(dtype) == DTypeKind::kUnsigned ? DType::kUint64 : DType::kInt64;
}

// A tensor with its folded axes moved to the end, in the order given.
struct Rows {
  Rows(const Tensor& whole, const Indices& axes)
      : order(RemainingAxes(axes, whole.spec.shape)), with_unit_axes(whole.spec.shape) {
    for (const Index axis : order) kept.push_back(whole.spec.shape[axis]);
    for (const Index axis : axes) {
      order.push_back(axis);
      length *= std::exchange(with_unit_axes[axis], 1);
    }
    count = ElementCount(kept);
    tensor = Transposed(whole, order);
  }

  Indices order;
  Shape with_unit_axes;
  Shape kept;
  Index count = 0;
  Index length = 1;
  Tensor tensor;
};

inline Indices SortedAxes(const std::optional<Indices>& axes, const Shape& shape) {
  Indices sorted = AxesFromFront(axes, shape);
  std::ranges::sort(sorted);
  return sorted;
}

}  // namespace reaxis::testing
