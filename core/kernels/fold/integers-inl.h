// Exact sums of the squares of 8- and 16-bit integers, and the variance that follows from them.
#if defined(REAXIS_KERNELS_FOLD_INTEGERS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef REAXIS_KERNELS_FOLD_INTEGERS_INL_H_
#undef REAXIS_KERNELS_FOLD_INTEGERS_INL_H_
#else
#define REAXIS_KERNELS_FOLD_INTEGERS_INL_H_
#endif

#include "core/kernels/fold/totals-inl.h"

HWY_BEFORE_NAMESPACE();
namespace reaxis::folding::HWY_NAMESPACE {

// Squares of 16 bits fill 32, so their sum is exact in groups smaller than this.
inline constexpr Index kLargestExactGroup = Index{1} << 31;

// Of 8-bit integers, whose squares fit in one field for the whole of a block.
struct ByteSquares {
  using Tag = NarrowIntegers;

  static HWY_INLINE ByteSquares Start() { return {hn::Zero(Tag())}; }
  HWY_INLINE void Add(VectorOf<Tag> x) { Merge({hn::Mul(x, x)}); }
  HWY_INLINE void Merge(const ByteSquares& later) { sum = hn::Add(sum, later.sum); }
  static HWY_INLINE Plain<Integers> Widen(NarrowFields<Tag>& fields) { return {fields.Next()}; }

  VectorOf<Tag> sum;
};

// Of 16-bit integers. The sum of the squares wraps, but that of their upper halves does not, and
// the two together give back what was lost.
struct ShortSquares {
  using Tag = NarrowIntegers;

  static HWY_INLINE ShortSquares Start() { return {hn::Zero(Tag()), hn::Zero(Tag())}; }
  HWY_INLINE void Add(VectorOf<Tag> x) {
    const auto bits = hn::BitCast(hn::RebindToUnsigned<Tag>(), x);
    const auto square = hn::Mul(bits, bits);
    Merge({hn::BitCast(Tag(), square), hn::BitCast(Tag(), hn::ShiftRight<16>(square))});
  }
  HWY_INLINE void Merge(const ShortSquares& later) {
    wrapped = WrappingAdd(wrapped, later.wrapped);
    upper = hn::Add(upper, later.upper);
  }
  static HWY_INLINE Plain<Integers> Widen(NarrowFields<Tag>& fields) {
    const IntegerV all = fields.Next();
    const IntegerV uppers = hn::ShiftLeft<16>(fields.Next());
    return {hn::Add(uppers, hn::And(hn::Sub(all, uppers), SplatInteger(0xFFFFFFFF)))};
  }

  VectorOf<Tag> wrapped;
  VectorOf<Tag> upper;
};

template <typename Squares>
struct ExactMoments {
  using Tag = typename Squares::Tag;

  static HWY_INLINE ExactMoments Start() { return {Plain<Tag>::Start(), Squares::Start()}; }
  HWY_INLINE void Update(const SampleOf<Tag>& sample) {
    total.Add(sample.x);
    squares.Add(sample.x);
  }
  HWY_INLINE void Merge(const ExactMoments& later) {
    total.Merge(later.total);
    squares.Merge(later.squares);
  }
  static HWY_INLINE auto Widen(NarrowFields<Tag>& fields) {
    return ExactMoments<Plain<Integers>>{{fields.Next()}, Squares::Widen(fields)};
  }

  // Moves both sums, in integers, to the whole number nearest the mean. Little then cancels. The
  // count is the same for every vector, so the compiler takes its reciprocal out of the loop.
  HWY_INLINE V Variance(V elements, V divisor) const {
    const V sum = total.Value();
    const V share = hn::Div(Splat(1), elements);
    const V center = hn::Round(hn::Mul(sum, share));
    const V rest = hn::Sub(sum, hn::Mul(elements, center));
    Plain<Integers> centered = squares;
    centered.Add(
        WrappingMultiply(WholeToInteger(hn::Neg(center)), WholeToInteger(hn::Add(sum, rest))));
    return hn::Div(hn::Sub(centered.Value(), hn::Mul(hn::Mul(rest, rest), share)), divisor);
  }

  Plain<Tag> total;
  Squares squares;
};

struct WrappingProduct {
  using Tag = Integers;

  static HWY_INLINE WrappingProduct Start() { return {{SplatInteger(1)}}; }
  HWY_INLINE void Update(const SampleOf<Tag>& sample) { Merge({{sample.x}}); }
  HWY_INLINE void Merge(const WrappingProduct& later) {
    total.sum = WrappingMultiply(total.sum, later.total.sum);
  }

  Plain<Integers> total;
};

}  // namespace reaxis::folding::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
