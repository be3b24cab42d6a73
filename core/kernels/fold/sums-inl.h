// The accumulators and finishers of the reductions that add or multiply.
#if defined(REAXIS_KERNELS_FOLD_SUMS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef REAXIS_KERNELS_FOLD_SUMS_INL_H_
#undef REAXIS_KERNELS_FOLD_SUMS_INL_H_
#else
#define REAXIS_KERNELS_FOLD_SUMS_INL_H_
#endif

#include <cstdint>

#include "core/kernels/fold/reducer.h"
#include "core/kernels/fold/totals-inl.h"

HWY_BEFORE_NAMESPACE();
namespace reaxis::folding::HWY_NAMESPACE {

// Finishers of a SumOf.
struct TheTotal : GivesFloat {
  static HWY_INLINE V Finish(const auto& sum, V, const FoldOptions&) { return sum.total.Value(); }
};
struct TheInteger : GivesInteger {
  static HWY_INLINE V Finish(const auto& sum, V, const FoldOptions&) {
    return AsFloats(sum.total.sum);
  }
};
struct TheMean : GivesFloat {
  static HWY_INLINE V Finish(const auto& sum, V count, const FoldOptions&) {
    return hn::Div(sum.total.Value(), count);
  }
};
struct TheRoot : GivesFloat {
  static HWY_INLINE V Finish(const auto& sum, V, const FoldOptions&) { return sum.total.Root(); }
};
struct TheRootOrOne : GivesFloat {
  static HWY_INLINE V Finish(const auto& sum, V, const FoldOptions&) {
    const V root = sum.total.Root();
    return hn::IfThenElse(IsZero(root), Splat(1), root);
  }
};
struct TheCount : GivesInteger {
  static HWY_INLINE V Finish(const auto& sum, V, const FoldOptions&) {
    return AsFloats(WholeToInteger(sum.total.sum));
  }
};
struct AnyCounted : GivesInteger {
  static HWY_INLINE V Finish(const auto& sum, V, const FoldOptions&) {
    return AsFloats(WholeToInteger(OneUnless(IsZero(sum.total.Value()))));
  }
};
struct AllCounted : GivesInteger {
  static HWY_INLINE V Finish(const auto& sum, V count, const FoldOptions&) {
    return AsFloats(WholeToInteger(OneWhere(hn::Eq(sum.total.Value(), count))));
  }
};

// The sum less `count` times the mean, as mean returns it.
struct TheBias : GivesFloat {
  static HWY_INLINE V Finish(const SumOf<CompensatedTotal, Element>& sum, V count,
                             const FoldOptions& options) {
    const CompensatedTotal& total = sum.total;
    V mean = hn::Div(total.Value(), count);
    if (options.fraction_bits < 52) {
      // A narrow mean comes from the plain sum. Adding a number whose last place is the dtype's
      // rounds it.
      mean = hn::Div(total.sum, count);
      const V smallest = AsFloats(SplatInteger(std::int64_t{1023 + options.lowest_exponent} << 52));
      const V widen = AsFloats(SplatInteger(std::int64_t{1023 + 52 - options.fraction_bits} << 52));
      const V magic = hn::CopySign(hn::Mul(hn::Max(Binade(mean), smallest), widen), mean);
      mean = hn::Sub(hn::Add(mean, magic), magic);
    }
    return hn::IfThenZeroElse(IsZero(count),
                              hn::Add(FusedNegMulAdd(count, mean, total.sum), total.lost));
  }
};

// Variance of float32 and narrower: sums of the distances from a shift, and of their squares. The
// shift starts as the first element, so values that differ only in their last bits lose nothing,
// and merging blocks moves it to the mean, so an outlier in first place spoils no more than a
// block.
struct ShiftedMoments {
  using Tag = Floats;

  static HWY_INLINE ShiftedMoments Start() { return {Splat(0), Splat(0), Splat(0), Splat(0)}; }

  HWY_INLINE void Prepare(const Sample& first, V elements) {
    shift = hn::IfThenElse(IsZero(count), first.x, shift);
    count = hn::Add(count, elements);
  }

  HWY_INLINE void Update(const Sample& sample) {
    const V distance = hn::Sub(sample.x, shift);
    sum = hn::Add(sum, distance);
    squares = hn::MulAdd(distance, distance, squares);
  }

  HWY_INLINE void MergeLane(ShiftedMoments later) {
    shift = hn::IfThenElse(IsZero(count), later.shift, shift);
    later.MoveTo(shift);
    *this = {shift, hn::Add(count, later.count), hn::Add(sum, later.sum),
             hn::Add(squares, later.squares)};
  }

  HWY_INLINE void Merge(ShiftedMoments later) {
    const V both = hn::Add(count, later.count);
    const V base = hn::IfThenElse(IsZero(count), later.shift, shift);
    const V excess = hn::MulAdd(later.count, hn::Sub(later.shift, base), hn::Add(sum, later.sum));
    const V mean = hn::Add(base, hn::Div(excess, hn::Max(both, Splat(1))));
    MoveTo(mean);
    later.MoveTo(mean);
    *this = {mean, both, hn::Add(sum, later.sum), hn::Add(squares, later.squares)};
  }

  // Without a mask the caller's count is the same for every vector, and so is the division.
  HWY_INLINE V Variance(V elements, V divisor) const {
    const V spread = hn::NegMulAdd(sum, sum, hn::Mul(count, squares));
    return hn::Mul(hn::IfThenZeroElse(hn::Lt(spread, Splat(0)), spread),
                   hn::Div(Splat(1), hn::Mul(elements, divisor)));
  }

  HWY_INLINE void MoveTo(V new_shift) {
    const V step = hn::Sub(shift, new_shift);
    const V moved = hn::MulAdd(count, step, sum);
    squares = hn::MulAdd(step, hn::Add(sum, moved), squares);
    sum = moved;
  }

  V shift;
  V count;
  V sum;
  V squares;
};

// Variance of float64 and wide integers: Welford's method, and Chan's to merge. The mean keeps what
// its updates round away, or values that differ only in their last bits would lose their spread.
struct WelfordMoments {
  using Tag = Floats;

  static HWY_INLINE WelfordMoments Start() {
    return {Splat(0), CompensatedTotal::Start(), CompensatedTotal::Start(), Splat(0)};
  }

  HWY_INLINE void Update(const Sample& sample) {
    const V surprise = hn::Sub(hn::Sub(sample.x, mean.sum), mean.lost);
    count = hn::Add(count, Splat(1));
    const V share = hn::Div(Splat(1), count);
    AddProductQuickly(mean, surprise, share);
    AddProductQuickly(squares, surprise, hn::NegMulAdd(surprise, share, surprise));
    poison = hn::MulAdd(sample.x, Splat(0), poison);
  }

  // Kahan's sum takes half the work of Knuth's. All that it can lose is a rounding of the product.
  static HWY_INLINE void AddProductQuickly(CompensatedTotal& total, V a, V b) {
    const V term = hn::MulAdd(a, b, total.lost);
    const V next = hn::Add(total.sum, term);
    total = {next, hn::Sub(term, hn::Sub(next, total.sum))};
  }

  HWY_INLINE void Merge(const WelfordMoments& later) {
    const V both = hn::Add(count, later.count);
    mean = {hn::IfThenElse(IsZero(count), later.mean.sum, mean.sum),
            hn::IfThenElse(IsZero(count), later.mean.lost, mean.lost)};
    const V gap = hn::IfThenZeroElse(
        IsZero(later.count),
        hn::Add(hn::Sub(later.mean.sum, mean.sum), hn::Sub(later.mean.lost, mean.lost)));
    const V step = hn::Mul(gap, hn::Div(later.count, hn::Max(both, Splat(1))));
    squares.Merge(later.squares);
    squares.AddProduct(hn::Mul(gap, count), step);
    mean.Add(step);
    count = both;
    poison = hn::Add(poison, later.poison);
  }

  // Finite elements whose distances overflow give infinity, not NaN.
  HWY_INLINE V Variance(V elements, V divisor) const {
    const V total = squares.Value();
    const V spread = hn::IfThenElse(IsFiniteNumber(total), total, Splat(kInfinity));
    return hn::Div(hn::Add(spread, poison), hn::IfThenZeroElse(IsZero(elements), divisor));
  }

  V count;
  CompensatedTotal mean;
  CompensatedTotal squares;
  V poison;  // NaN once an element was not finite, and 0 until then.
};

struct TheVariance : GivesFloat {
  static HWY_INLINE V Finish(const auto& moments, V count, const FoldOptions& options) {
    return moments.Variance(count, hn::Max(hn::Sub(count, Splat(options.ddof)), Splat(0)));
  }
};
struct TheDeviation : GivesFloat {
  static HWY_INLINE V Finish(const auto& moments, V count, const FoldOptions& options) {
    return hn::Sqrt(TheVariance::Finish(moments, count, options));
  }
};

// The exponent is kept apart, so that no partial product overflows or vanishes.
struct FloatProduct {
  using Tag = Floats;

  static HWY_INLINE FloatProduct Start() { return {Splat(1), Splat(0)}; }

  HWY_INLINE void Update(const Sample& sample) {
    const M subnormal = IsZero(Binade(sample.x));
    const V x = hn::Mul(sample.x, hn::IfThenElse(subnormal, Splat(0x1p64), Splat(1)));
    const M ordinary = hn::AndNot(IsZero(x), IsFiniteNumber(x));
    const IntegerV power = hn::Sub(hn::ShiftRight<52>(AsIntegers(Binade(x))),
                                   AsIntegers(hn::IfThenElse(subnormal, Bits(1087), Bits(1023))));
    const V scaled = hn::Or(hn::AndNot(Splat(kInfinity), x), Splat(1));
    Merge({hn::IfThenElse(ordinary, scaled, x), hn::IfThenElseZero(ordinary, AsFloats(power))});
  }

  HWY_INLINE void Merge(const FloatProduct& later) {
    const V product = hn::Mul(fraction, later.fraction);
    const M carries = hn::Ge(hn::Abs(product), Splat(2));
    fraction = hn::IfThenElse(carries, hn::Mul(product, Splat(0.5)), product);
    exponent = AsFloats(hn::Add(hn::Add(AsIntegers(exponent), AsIntegers(later.exponent)),
                                AsIntegers(hn::IfThenElseZero(carries, Bits(1)))));
  }

  static HWY_INLINE V Bits(std::int64_t value) { return AsFloats(SplatInteger(value)); }

  V fraction;  // From 1 up to 2 in size, or zero, infinite or NaN.
  V exponent;  // An integer.
};

struct TheFloatProduct : GivesFloat {
  static HWY_INLINE V Finish(const FloatProduct& product, V, const FoldOptions&) {
    // In two steps, since one float64 cannot hold every power that matters.
    const IntegerV power =
        hn::Min(hn::Max(AsIntegers(product.exponent), SplatInteger(-2000)), SplatInteger(2000));
    const IntegerV half = hn::ShiftRight<1>(power);
    return hn::Mul(hn::Mul(product.fraction, TwoToThe(half)), TwoToThe(hn::Sub(power, half)));
  }
  static HWY_INLINE V TwoToThe(IntegerV power) {
    return AsFloats(hn::ShiftLeft<52>(hn::Add(power, SplatInteger(1023))));
  }
};

}  // namespace reaxis::folding::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
