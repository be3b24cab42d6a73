// Running totals, in the precision that the result needs, which accumulators are built from.
#if defined(REAXIS_KERNELS_FOLD_TOTALS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef REAXIS_KERNELS_FOLD_TOTALS_INL_H_
#undef REAXIS_KERNELS_FOLD_TOTALS_INL_H_
#else
#define REAXIS_KERNELS_FOLD_TOTALS_INL_H_
#endif

#include "core/kernels/fold/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace reaxis::HWY_NAMESPACE {

// For float32 and narrower, where float64 has 29 bits to spare.
struct PlainTotal {
  static HWY_INLINE PlainTotal Start() { return {Splat(0)}; }
  HWY_INLINE void Add(V term) { sum = hn::Add(sum, term); }
  HWY_INLINE void AddProduct(V a, V b) { sum = hn::MulAdd(a, b, sum); }
  HWY_INLINE void Scale(V factor) { sum = hn::Mul(sum, factor); }
  HWY_INLINE void Merge(const PlainTotal& later) { Add(later.sum); }
  HWY_INLINE V Value() const { return sum; }

  V sum;
};

// For float64: keeps what each addition rounds away (Knuth's two-sum), so that the error does not
// grow with the number of terms.
struct CompensatedTotal {
  static HWY_INLINE CompensatedTotal Start() { return {Splat(0), Splat(0)}; }
  HWY_INLINE void Add(V term) {
    const V next = hn::Add(sum, term);
    const V taken = hn::Sub(next, sum);
    lost = hn::Add(lost, hn::Add(hn::Sub(sum, hn::Sub(next, taken)), hn::Sub(term, taken)));
    sum = next;
  }
  HWY_INLINE void AddProduct(V a, V b) { Add(hn::Mul(a, b)); }
  HWY_INLINE void Scale(V factor) {
    sum = hn::Mul(sum, factor);
    lost = hn::Mul(lost, factor);
  }
  HWY_INLINE void Merge(const CompensatedTotal& later) {
    Add(later.sum);
    lost = hn::Add(lost, later.lost);
  }
  // An infinite sum makes `lost` NaN, which the answer must not be.
  HWY_INLINE V Value() const {
    return hn::IfThenElse(IsFiniteNumber(lost), hn::Add(sum, lost), sum);
  }

  V sum;
  V lost;
};

// Of 64-bit integers, signed or not.
struct WrappingTotal {
  using Unsigned = hn::RebindToUnsigned<Floats>;

  static HWY_INLINE WrappingTotal Start() { return {Splat(0)}; }
  static HWY_INLINE V Multiply(V a, V b) {
    return hn::BitCast(Floats(), hn::Mul(hn::BitCast(Unsigned(), a), hn::BitCast(Unsigned(), b)));
  }
  HWY_INLINE void Add(V term) {
    sum =
        hn::BitCast(Floats(), hn::Add(hn::BitCast(Unsigned(), sum), hn::BitCast(Unsigned(), term)));
  }
  HWY_INLINE void AddProduct(V a, V b) { Add(Multiply(a, b)); }
  HWY_INLINE void Merge(const WrappingTotal& later) { Add(later.sum); }
  HWY_INLINE V Value() const { return sum; }

  V sum;
};

// A sum of squares of float32 or narrower, which float64 holds whatever their size.
struct PlainSquares {
  static HWY_INLINE PlainSquares Start() { return {PlainTotal::Start()}; }
  HWY_INLINE void Add(V x) { total.AddProduct(x, x); }
  HWY_INLINE void Merge(const PlainSquares& later) { total.Merge(later.total); }
  HWY_INLINE V Root() const { return hn::Sqrt(total.Value()); }

  PlainTotal total;
};

// The power of two in which a lane counts float64 values, so that their squares neither overflow
// nor vanish. It follows the largest so far, and changing it rounds nothing.
struct Unit {
  static HWY_INLINE Unit Start() { return {Splat(0x1p-1000)}; }

  // Grows to suit `x`, and returns the factor for what was counted in the old unit. That stops at
  // 2^-200, where the old terms no longer count and their squares are not yet slow subnormals.
  HWY_INLINE V Fit(V x) {
    const V before = size;
    size = hn::Min(hn::Max(size, Binade(x)), Splat(0x1p1000));
    const IntegerV shrink = hn::Sub(AsIntegers(before), AsIntegers(size));
    return AsFloats(hn::Add(AsIntegers(Splat(1)),
                            hn::Max(shrink, SplatInteger(-200 * (std::int64_t{1} << 52)))));
  }

  HWY_INLINE V Measure(V x) const {
    return hn::Mul(x, AsFloats(hn::Sub(AsIntegers(Splat(0x1p1023)), AsIntegers(size))));
  }

  V size;
};

struct ScaledSquares {
  static HWY_INLINE ScaledSquares Start() { return {Unit::Start(), CompensatedTotal::Start()}; }

  // Returns what Unit::Fit does.
  HWY_INLINE V Fit(V x) {
    const V factor = unit.Fit(x);
    total.Scale(hn::Mul(factor, factor));
    return factor;
  }
  HWY_INLINE void Add(V x) {
    Fit(x);
    total.AddProduct(unit.Measure(x), unit.Measure(x));
  }
  HWY_INLINE void Merge(ScaledSquares later) {
    Fit(later.unit.size);
    later.Fit(unit.size);
    total.Merge(later.total);
  }
  HWY_INLINE V Root() const { return hn::Mul(hn::Sqrt(total.Value()), unit.size); }

  Unit unit;
  CompensatedTotal total;
};

// The accumulator that adds Term::Of(sample) to a total, or its square to a sum of squares.
template <typename Total, typename Term>
struct SumOf {
  static HWY_INLINE SumOf Start() { return {Total::Start()}; }
  HWY_INLINE void Update(const Sample& sample) { total.Add(Term::Of(sample)); }
  HWY_INLINE void Merge(const SumOf& later) { total.Merge(later.total); }

  Total total;
};

}  // namespace reaxis::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
