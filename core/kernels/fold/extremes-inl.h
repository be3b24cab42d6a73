// The accumulators and finishers of min, max, linf and the arg ops. All look for a greatest key.
#if defined(REAXIS_KERNELS_FOLD_EXTREMES_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef REAXIS_KERNELS_FOLD_EXTREMES_INL_H_
#undef REAXIS_KERNELS_FOLD_EXTREMES_INL_H_
#else
#define REAXIS_KERNELS_FOLD_EXTREMES_INL_H_
#endif

#include <cstdint>
#include <limits>

#include "core/kernels/fold/lanes-inl.h"
#include "core/kernels/fold/reducer.h"

HWY_BEFORE_NAMESPACE();
namespace reaxis::folding::HWY_NAMESPACE {

// The element, with its bits changed so that the one that is wanted is the greatest.
struct Key {
  template <typename D>
  static HWY_INLINE VectorOf<D> Of(const SampleOf<D>& sample) {
    return hn::Xor(kHoldsFloats<D> ? hn::And(sample.x, sample.keep) : sample.x, sample.flip);
  }
};

// Unlike the magnitude itself, this has room in the lane for the lowest integer too.
struct MagnitudeLessOne {
  template <typename D>
  static HWY_INLINE VectorOf<D> Of(const SampleOf<D>& sample) {
    return hn::Sub(hn::Abs(sample.x), SplatNumber<D>(1));
  }
};

template <typename D>
HWY_INLINE VectorOf<D> LowestKey() {
  using Limits = std::numeric_limits<hn::TFromD<D>>;
  if constexpr (kHoldsFloats<D>) return hn::Set(D(), -Limits::infinity());
  return hn::Set(D(), Limits::lowest());
}

// NaN beats every number, and nothing beats NaN.
template <typename Vector>
HWY_INLINE auto Beats(Vector key, Vector best) {
  if constexpr (kHoldsFloats<hn::DFromV<Vector>>) {
    return hn::AndNot(hn::Le(key, best), IsNumber(best));
  } else {
    return hn::Gt(key, best);
  }
}

template <typename D, typename Term = Key>
struct Greatest {
  using Tag = D;

  static HWY_INLINE Greatest Start() { return {LowestKey<D>()}; }
  HWY_INLINE void Update(const SampleOf<D>& sample) { Merge({Term::Of(sample)}); }
  HWY_INLINE void Merge(const Greatest& later) { best = LargerOrNan(later.best, best); }
  static HWY_INLINE Greatest<Widened<D>> Widen(NarrowFields<D>& fields) { return {fields.Next()}; }

  VectorOf<D> best;
};

template <DType kType>
struct TheExtreme {
  static constexpr DType kOutput = kType;
  static HWY_INLINE V Finish(const auto& greatest, V count, const FoldOptions& options) {
    return hn::IfThenElse(IsZero(count), SplatBits<Floats>(options.empty),
                          hn::Xor(AsFloats(greatest.best), SplatBits<Floats>(options.flip)));
  }
};

template <int kPlus>
struct TheIntegerMagnitude : GivesFloat {
  static HWY_INLINE V Finish(const auto& greatest, V, const FoldOptions&) {
    return ToFloats(hn::Add(greatest.best, SplatInteger(kPlus)));
  }
};

// A normal power of two, at most the greatest magnitude unless that is subnormal.
struct ThePowerOfTwo : GivesFloat {
  static HWY_INLINE V Finish(const auto& greatest, V, const FoldOptions&) {
    return hn::Max(Binade(greatest.best), Splat(std::numeric_limits<double>::min()));
  }
};

// Of equal keys the one with the lowest index wins.
template <typename D>
struct GreatestPlace {
  using Tag = D;
  using Vector = VectorOf<D>;

  // The index is beyond any real one, also after it has been shifted or widened. Narrow integers
  // are never masked, so there it is gone before a block ends.
  static HWY_INLINE GreatestPlace Start() {
    const bool is_short = kIsNarrow<D> && !kHoldsFloats<D>;
    return {LowestKey<D>(), SplatNumber<D>(Index{1} << (is_short ? 30 : 62))};
  }
  // A lane's first element takes the place even if its key is the lowest there is.
  HWY_INLINE void Prepare(const SampleOf<D>& first, Vector) { index = hn::Min(index, first.index); }
  HWY_INLINE void Update(const SampleOf<D>& sample) {
    const Vector key = Key::Of(sample);
    Vector larger = Larger(key, best);
    if constexpr (kHoldsFloats<D>) {
      // With only one kind of NaN, the key beats the best exactly if it changes its bits.
      const auto nan = hn::Set(D(), std::numeric_limits<hn::TFromD<D>>::quiet_NaN());
      larger = hn::IfThenElse(IsNumber(key), larger, nan);
      const hn::RebindToSigned<D> bits;
      const auto stays = hn::Eq(hn::BitCast(bits, larger), hn::BitCast(bits, best));
      index = hn::IfThenElse(hn::RebindMask(D(), stays), index, sample.index);
    } else {
      index = hn::IfThenElse(hn::Gt(key, best), sample.index, index);
    }
    best = larger;
  }
  HWY_INLINE void ShiftIndex(Vector shift) { index = hn::Add(index, shift); }
  HWY_INLINE void Merge(const GreatestPlace& later) {
    const auto wins_tie = hn::AndNot(Beats(best, later.best), hn::Lt(later.index, index));
    index = hn::IfThenElse(hn::Or(Beats(later.best, best), wins_tie), later.index, index);
    best = LargerOrNan(later.best, best);
  }
  static HWY_INLINE GreatestPlace<Widened<D>> Widen(NarrowFields<D>& fields) {
    return {fields.Next(), fields.Next()};
  }

  Vector best;
  Vector index;
};

// The same for integers of up to 16 bits, in one field. Its upper half is the key and its lower
// half falls as the index rises, so a single maximum finds both.
struct PackedPlace {
  using Tag = NarrowIntegers;
  using Vector = VectorOf<Tag>;
  static constexpr Index kLastIndex = 0xFFFF;
  static_assert(kLargestBlock <= kLastIndex);

  // An empty lane has the lowest key at the place where its first element would be.
  static HWY_INLINE PackedPlace Start() {
    return {hn::Add(LowestKey<Tag>(), SplatNumber<Tag>(kLastIndex))};
  }
  HWY_INLINE void Update(const SampleOf<Tag>& sample) {
    const Vector rest = hn::Xor(hn::Or(sample.flip, SplatNumber<Tag>(kLastIndex)), sample.index);
    Merge({hn::Xor(hn::ShiftLeft<16>(sample.x), rest)});
  }
  HWY_INLINE void ShiftIndex(Vector shift) { both = hn::Sub(both, shift); }
  HWY_INLINE void Merge(const PackedPlace& later) { both = hn::Max(both, later.both); }
  static HWY_INLINE GreatestPlace<Integers> Widen(NarrowFields<Tag>& fields) {
    const IntegerV wide = fields.Next();
    return {hn::Or(wide, SplatInteger(kLastIndex)), hn::AndNot(wide, SplatInteger(kLastIndex))};
  }

  Vector both;
};

struct ThePlace : GivesInteger {
  static HWY_INLINE V Finish(const auto& place, V count, const FoldOptions&) {
    return hn::IfThenElse(IsZero(count), AsFloats(SplatInteger(-1)),
                          AsFloats(WholeToInteger(place.index)));
  }
};

}  // namespace reaxis::folding::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
