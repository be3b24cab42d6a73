// The accumulator and the finisher of logsumexp.
#if defined(REAXIS_KERNELS_FOLD_EXPONENTIALS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef REAXIS_KERNELS_FOLD_EXPONENTIALS_INL_H_
#undef REAXIS_KERNELS_FOLD_EXPONENTIALS_INL_H_
#else
#define REAXIS_KERNELS_FOLD_EXPONENTIALS_INL_H_
#endif

#include <iterator>
#include <type_traits>

#include "core/kernels/fold/reducer.h"
#include "core/kernels/fold/totals-inl.h"
#include "hwy/contrib/math/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace reaxis::folding::HWY_NAMESPACE {

// These interpolate exp at Chebyshev's nodes from -log(2) / 2 to log(2) / 2, highest power first.
// Both give exactly 1 at 0. The first is within 4e-14, and the second within 2e-17.
inline constexpr double kNarrowExp[] = {0x1.72c72ca338df0p-19,
                                        0x1.a15a600528a0fp-16,
                                        0x1.a019ada3609f3p-13,
                                        0x1.6c164de86dafdp-10,
                                        0x1.1111111c478ebp-7,
                                        0x1.555555742d965p-5,
                                        0x1.5555555553b78p-3,
                                        0x1.fffffffff71b2p-2,
                                        1,
                                        1};
inline constexpr double kWideExp[] = {0x1.af38a9b0ec855p-26,
                                      0x1.289185613a3d6p-22,
                                      0x1.71de0dae63bb3p-19,
                                      0x1.a019b90d2ae7ap-16,
                                      0x1.a01a01a7c41d5p-13,
                                      0x1.6c16c1788bd90p-10,
                                      0x1.11111111109b3p-7,
                                      0x1.5555555553d63p-5,
                                      0x1.5555555555556p-3,
                                      0x1.0000000000001p-1,
                                      1,
                                      1};

// Larger gaps count as this one, whose exponential is still a normal number.
inline constexpr double kLargestGap = 700;

// exp(-|a - b|). A gap that is NaN counts as the largest.
template <bool kWide>
HWY_INLINE V ExpOfGap(V a, V b) {
  const V x = Larger(hn::Or(hn::Sub(a, b), Splat(-0.0)), Splat(-kLargestGap));
  // Adding the constant rounds to a whole number, and leaves that in the lowest bits.
  const V magic = Splat(0x1.8p52);
  const V rounded = hn::MulAdd(x, Splat(0x1.71547652b82fep0), magic);
  const V power = hn::Sub(rounded, magic);
  // log(2) is taken in two parts where its rounding would show.
  V rest = hn::NegMulAdd(power, Splat(kWide ? 0x1.62e42feep-1 : 0x1.62e42fefa39efp-1), x);
  if constexpr (kWide) rest = hn::NegMulAdd(power, Splat(0x1.a39ef35793c76p-33), rest);
  constexpr const double* kCoefficients = kWide ? kWideExp : kNarrowExp;
  constexpr Index kCount = kWide ? std::ssize(kWideExp) : std::ssize(kNarrowExp);
  // The odd and the even powers are summed side by side, which halves the chain of multiplications.
  // The 1 comes last, so that nothing smaller is rounded to its precision twice.
  const V square = hn::Mul(rest, rest);
  V odd = Splat(kCoefficients[0]);
  V even = Splat(kCoefficients[1]);
#pragma GCC unroll 8
  for (Index i = 2; i < kCount; i += 2) {
    odd = hn::MulAdd(odd, square, Splat(kCoefficients[i]));
    if (i + 2 < kCount) even = hn::MulAdd(even, square, Splat(kCoefficients[i + 1]));
  }
  const V sum = hn::MulAdd(hn::MulAdd(even, rest, odd), rest, Splat(kCoefficients[kCount - 1]));
  return AsFloats(hn::Add(AsIntegers(sum), hn::ShiftLeft<52>(AsIntegers(rounded))));
}

// The sum of exponentials is exp(greatest) * (1 + rest). Each element takes one exponential and no
// branch, whether it is a new greatest or not. Infinite and NaN elements decide the answer through
// `greatest` alone.
template <typename Total>
struct Exponentials {
  using Tag = Floats;
  static constexpr bool kWide = std::is_same_v<Total, CompensatedTotal>;

  static HWY_INLINE Exponentials Start() { return {Splat(-kInfinity), Total::Start()}; }

  HWY_INLINE void Update(const Sample& sample) {
    if constexpr (kWide) {
      Merge({sample.x, Total::Start()});
    } else {
      const V ratio = ExpOfGap<kWide>(sample.x, greatest);
      rest.sum =
          hn::MulAdd(rest.sum, hn::IfThenElse(hn::Gt(sample.x, greatest), ratio, Splat(1)), ratio);
      greatest = LargerOrNan(sample.x, greatest);
    }
  }

  HWY_INLINE void Merge(const Exponentials& later) {
    const M rises = hn::Gt(later.greatest, greatest);
    const V ratio = ExpOfGap<kWide>(later.greatest, greatest);
    const V lesser = hn::IfThenElse(rises, rest.Value(), later.rest.Value());
    rest.sum = hn::IfThenElse(rises, later.rest.sum, rest.sum);
    if constexpr (kWide) rest.lost = hn::IfThenElse(rises, later.rest.lost, rest.lost);
    rest.Add(hn::MulAdd(lesser, ratio, ratio));
    greatest = LargerOrNan(later.greatest, greatest);
  }

  V greatest;
  Total rest;
};

struct TheLogarithm : GivesFloat {
  static HWY_INLINE V Finish(const auto& sum, V, const FoldOptions&) {
    // A rest this small may be made of nothing but gaps that were cut to the largest.
    const V rest = sum.rest.Value();
    const V counted = hn::IfThenZeroElse(hn::Lt(rest, Splat(0x1p-960)), rest);
    return hn::Add(sum.greatest, hn::Log1p(Floats(), counted));
  }
};

}  // namespace reaxis::folding::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
