// Running totals, in the precision that the result needs, which accumulators are built from.
#if defined(REAXIS_KERNELS_FOLD_TOTALS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef REAXIS_KERNELS_FOLD_TOTALS_INL_H_
#undef REAXIS_KERNELS_FOLD_TOTALS_INL_H_
#else
#define REAXIS_KERNELS_FOLD_TOTALS_INL_H_
#endif

#include "core/kernels/fold/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace reaxis::folding::HWY_NAMESPACE {

// Signed overflow is undefined on some targets, so these go through unsigned lanes.
template <typename Vector>
HWY_INLINE Vector WrappingAdd(Vector a, Vector b) {
  const hn::RebindToUnsigned<hn::DFromV<Vector>> d;
  return hn::BitCast(hn::DFromV<Vector>(), hn::Add(hn::BitCast(d, a), hn::BitCast(d, b)));
}
HWY_INLINE IntegerV WrappingMultiply(IntegerV a, IntegerV b) {
  const hn::RebindToUnsigned<Integers> d;
  return hn::BitCast(Integers(), hn::Mul(hn::BitCast(d, a), hn::BitCast(d, b)));
}

// A sum with nothing beside it. Integers wrap.
template <typename D>
struct Plain {
  using Tag = D;

  static HWY_INLINE Plain Start() { return {hn::Zero(D())}; }
  HWY_INLINE void Add(VectorOf<D> term) {
    sum = kHoldsFloats<D> ? hn::Add(sum, term) : WrappingAdd(sum, term);
  }
  HWY_INLINE void AddProduct(V a, V b) { sum = hn::MulAdd(a, b, sum); }
  HWY_INLINE void Merge(const Plain& later) { Add(later.sum); }
  static HWY_INLINE Plain<Widened<D>> Widen(NarrowFields<D>& fields) { return {fields.Next()}; }
  HWY_INLINE V Value() const { return ToFloats(sum); }
  HWY_INLINE V Root() const { return hn::Sqrt(Value()); }

  VectorOf<D> sum;
};

// For float32 and narrower, where float64 has 29 bits to spare.
using PlainTotal = Plain<Floats>;

// For float64: keeps what each addition rounds away (Knuth's two-sum), so that the error does not
// grow with the number of terms.
struct CompensatedTotal {
  using Tag = Floats;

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

// A sum of squares of float32 or int32, which float64 holds whatever their size.
template <typename Total>
struct UnscaledSquares {
  using Tag = Floats;

  static HWY_INLINE UnscaledSquares Start() { return {Total::Start()}; }
  HWY_INLINE void Add(V x) { total.AddProduct(x, x); }
  HWY_INLINE void Merge(const UnscaledSquares& later) { total.Merge(later.total); }
  HWY_INLINE V Root() const { return hn::Sqrt(total.Value()); }

  Total total;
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
  using Tag = Floats;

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

// A term is what an accumulator makes of a sample.
struct Element {
  template <typename D>
  static HWY_INLINE VectorOf<D> Of(const SampleOf<D>& sample) {
    return sample.x;
  }
};
struct Magnitude {
  template <typename D>
  static HWY_INLINE VectorOf<D> Of(const SampleOf<D>& sample) {
    return hn::Abs(sample.x);
  }
};
struct Nonzero {
  template <typename D>
  static HWY_INLINE VectorOf<D> Of(const SampleOf<D>& sample) {
    return hn::IfThenZeroElse(IsZero(sample.x), SplatNumber<D>(1));
  }
};

// The accumulator that adds Term::Of(sample) to a total, or its square to a sum of squares.
template <typename Total, typename Term>
struct SumOf {
  using Tag = typename Total::Tag;

  static HWY_INLINE SumOf Start() { return {Total::Start()}; }
  HWY_INLINE void Update(const SampleOf<Tag>& sample) { total.Add(Term::Of(sample)); }
  HWY_INLINE void Merge(const SumOf& later) { total.Merge(later.total); }
  static HWY_INLINE auto Widen(NarrowFields<Tag>& fields) {
    return SumOf<decltype(Total::Widen(fields)), Element>{Total::Widen(fields)};
  }

  Total total;
};

}  // namespace reaxis::folding::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
