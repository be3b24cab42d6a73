// The accumulators and finishers of the comparisons.
#if defined(REAXIS_KERNELS_FOLD_COMPARISONS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef REAXIS_KERNELS_FOLD_COMPARISONS_INL_H_
#undef REAXIS_KERNELS_FOLD_COMPARISONS_INL_H_
#else
#define REAXIS_KERNELS_FOLD_COMPARISONS_INL_H_
#endif

#include "core/kernels/fold/reducer.h"
#include "core/kernels/fold/totals-inl.h"

HWY_BEFORE_NAMESPACE();
namespace reaxis::folding::HWY_NAMESPACE {

// Terms.
struct Difference {
  static HWY_INLINE V Of(const Sample& sample) { return hn::Sub(sample.x, sample.y); }
};
struct Distance {
  static HWY_INLINE V Of(const Sample& sample) { return hn::Abs(Difference::Of(sample)); }
};
struct FloatsDiffer {
  static HWY_INLINE V Of(const Sample& sample) { return OneUnless(hn::Eq(sample.x, sample.y)); }
};
// The kernel for all pairs has only lanes of float64, so these hold the bits of integers in them.
struct IntegersDiffer {
  static HWY_INLINE V Of(const Sample& sample) {
    return OneUnless(hn::RebindMask(Floats(), hn::Eq(AsIntegers(sample.x), AsIntegers(sample.y))));
  }
};

// A sum of products of 64-bit integers, held in the same way.
struct WrappingTotal {
  static HWY_INLINE WrappingTotal Start() { return {Splat(0)}; }
  HWY_INLINE void AddProduct(V a, V b) {
    Merge({AsFloats(WrappingMultiply(AsIntegers(a), AsIntegers(b)))});
  }
  HWY_INLINE void Merge(const WrappingTotal& later) {
    sum = AsFloats(WrappingAdd(AsIntegers(sum), AsIntegers(later.sum)));
  }

  V sum;
};

struct Int32AsBits : FromInt32 {
  static HWY_INLINE V Load(Floats, const std::byte* at) {
    return AsFloats(FromInt32::Load(Integers(), at));
  }
};

// The sum of the products of two members of the sample.
template <typename Total, V Sample::* kFirst = &Sample::x, V Sample::* kSecond = &Sample::y>
struct Products {
  using Tag = Floats;
  // The same in float64 alone, for short runs whose sums are then added here.
  using Run = Products<PlainTotal, kFirst, kSecond>;

  static HWY_INLINE Products Start() { return {Total::Start()}; }
  HWY_INLINE void Update(const Sample& sample) {
    total.AddProduct(sample.*kFirst, sample.*kSecond);
  }
  HWY_INLINE void Merge(const Products& later) { total.Merge(later.total); }

  Total total;
};

template <typename Total>
struct Cosine {
  using Tag = Floats;
  using Dot = Products<Total>;
  using XSquares = Products<Total, &Sample::x, &Sample::x>;
  using YSquares = Products<Total, &Sample::y, &Sample::y>;

  static HWY_INLINE Cosine Start() { return {Dot::Start(), XSquares::Start(), YSquares::Start()}; }
  HWY_INLINE void Update(const Sample& sample) {
    dot.Update(sample);
    xx.Update(sample);
    yy.Update(sample);
  }
  HWY_INLINE void Merge(const Cosine& later) {
    dot.Merge(later.dot);
    xx.Merge(later.xx);
    yy.Merge(later.yy);
  }
  HWY_INLINE V Value() const {
    const V x = xx.total.Value();
    const V y = yy.total.Value();
    // Roots are slow, and the product of two narrow sums cannot overflow.
    const bool narrow = sizeof(Total) == sizeof(PlainTotal);
    return hn::Div(dot.total.Value(),
                   narrow ? hn::Sqrt(hn::Mul(x, y)) : hn::Mul(hn::Sqrt(x), hn::Sqrt(y)));
  }

  Dot dot;
  XSquares xx;
  YSquares yy;
};

// For float64 of any size: each side is counted in its own unit, and the units cancel.
struct ScaledCosine {
  using Tag = Floats;

  static HWY_INLINE ScaledCosine Start() {
    return {CompensatedTotal::Start(), ScaledSquares::Start(), ScaledSquares::Start()};
  }
  HWY_INLINE void Fit(V x, V y) { dot.Scale(hn::Mul(xx.Fit(x), yy.Fit(y))); }
  HWY_INLINE void Update(const Sample& sample) {
    Fit(sample.x, sample.y);
    const V x = xx.unit.Measure(sample.x);
    const V y = yy.unit.Measure(sample.y);
    dot.AddProduct(x, y);
    xx.total.AddProduct(x, x);
    yy.total.AddProduct(y, y);
  }
  HWY_INLINE void Merge(ScaledCosine later) {
    Fit(later.xx.unit.size, later.yy.unit.size);
    later.Fit(xx.unit.size, yy.unit.size);
    dot.Merge(later.dot);
    xx.total.Merge(later.xx.total);
    yy.total.Merge(later.yy.total);
  }
  HWY_INLINE V Value() const {
    return hn::Div(dot.Value(), hn::Sqrt(hn::Mul(xx.total.Value(), yy.total.Value())));
  }

  CompensatedTotal dot;
  ScaledSquares xx;
  ScaledSquares yy;
};

template <typename Total>
struct Overlap {
  using Tag = Floats;

  static HWY_INLINE Overlap Start() { return {Total::Start(), Total::Start()}; }
  // A NaN on either side lands in one of the two sums.
  HWY_INLINE void Update(const Sample& sample) {
    const M less = hn::Lt(sample.x, sample.y);
    minima.Add(hn::IfThenElse(less, sample.x, sample.y));
    maxima.Add(hn::IfThenElse(less, sample.y, sample.x));
  }
  HWY_INLINE void Merge(const Overlap& later) {
    minima.Merge(later.minima);
    maxima.Merge(later.maxima);
  }
  HWY_INLINE V Value() const { return hn::Div(minima.Value(), maxima.Value()); }

  Total minima;
  Total maxima;
};

// Rounding could take a cosine just past 1, where a caller's arccos would fail.
struct TheCosine : GivesFloat {
  static HWY_INLINE V Finish(const auto& cosine, V, const FoldOptions&) {
    const V value = cosine.Value();
    return hn::IfThenElse(hn::Gt(hn::Abs(value), Splat(1)), hn::CopySign(Splat(1), value), value);
  }
};
struct TheCosineDistance : GivesFloat {
  static HWY_INLINE V Finish(const auto& cosine, V count, const FoldOptions& options) {
    return hn::Sub(Splat(1), TheCosine::Finish(cosine, count, options));
  }
};
struct TheJaccardDistance : GivesFloat {
  static HWY_INLINE V Finish(const auto& overlap, V, const FoldOptions&) {
    return hn::Sub(Splat(1), overlap.Value());
  }
};

}  // namespace reaxis::folding::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
