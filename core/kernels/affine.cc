#include "core/kernels/affine.h"

#include <type_traits>

#include "core/tensor/numbers.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/kernels/affine.cc"
#include "hwy/foreach_target.h"
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace reaxis::HWY_NAMESPACE {
namespace {

template <typename Number, bool kStandardize, bool kPerElement>
void Affine(const double* HWY_RESTRICT factors, const double* HWY_RESTRICT terms,
            const std::byte* HWY_RESTRICT from, std::byte* HWY_RESTRICT to, Index count) {
  for (Index i = 0; i < count; ++i) {
    const double x = Number::Widen(ReadNumber<typename Number::Bits>(from, i));
    const double factor = factors[kPerElement ? i : 0];
    const double term = terms[kPerElement ? i : 0];
    WriteNumber(to, i, Number::Narrow(kStandardize ? (x - term) / factor : x * factor + term));
  }
}

}  // namespace

void ApplyAffine(const AffineOperands& operands, DType dtype, const std::byte* from, std::byte* to,
                 Index count) {
  WithNumber(dtype, [&]<typename Number>(Number) {
    if constexpr (std::is_floating_point_v<typename Number::Carrier>) {
      constexpr decltype(&Affine<Number, false, false>) kLoops[2][2] = {
          {&Affine<Number, false, false>, &Affine<Number, false, true>},
          {&Affine<Number, true, false>, &Affine<Number, true, true>}};
      kLoops[operands.standardize][operands.per_element](operands.factors, operands.terms, from, to,
                                                         count);
    }
  });
}

}  // namespace reaxis::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace reaxis {

HWY_EXPORT(ApplyAffine);

void ApplyAffine(const AffineOperands& operands, DType dtype, const std::byte* from, std::byte* to,
                 Index count) {
  HWY_DYNAMIC_DISPATCH(ApplyAffine)(operands, dtype, from, to, count);
}

}  // namespace reaxis
#endif
