// The accumulators and finishers of min, max and the arg ops.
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
namespace reaxis::HWY_NAMESPACE {

// An order says which of two values wins. NaN beats every number, and nothing beats NaN.
template <bool kGreatest>
struct FloatOrder {
  static constexpr DType kDType = DType::kFloat64;

  static HWY_INLINE V Worst() { return Splat(kGreatest ? -kInfinity : kInfinity); }
  static HWY_INLINE M Beats(V x, V best) {
    return hn::AndNot(kGreatest ? hn::Le(x, best) : hn::Ge(x, best), IsNumber(best));
  }
};

template <bool kGreatest, bool kUnsigned>
struct IntegerOrder {
  static constexpr DType kDType = kUnsigned ? DType::kUint64 : DType::kInt64;

  static HWY_INLINE V Worst() {
    using Limits = std::numeric_limits<std::int64_t>;
    return AsFloats(Key(AsFloats(SplatInteger(kGreatest ? Limits::min() : Limits::max()))));
  }
  static HWY_INLINE M Beats(V x, V best) {
    return hn::RebindMask(Floats(),
                          kGreatest ? hn::Gt(Key(x), Key(best)) : hn::Lt(Key(x), Key(best)));
  }
  // Flipping the top bit puts unsigned values in signed order.
  static HWY_INLINE IntegerV Key(V v) {
    return AsIntegers(kUnsigned ? hn::Xor(v, Splat(-0.0)) : v);
  }
};

template <typename Order, typename Term>
struct Extreme {
  static HWY_INLINE Extreme Start() { return {Order::Worst()}; }
  HWY_INLINE void Update(const Sample& sample) { Merge({Term::Of(sample)}); }
  HWY_INLINE void Merge(const Extreme& later) {
    best = hn::IfThenElse(Order::Beats(later.best, best), later.best, best);
  }

  V best;
};

template <DType kType>
struct TheExtreme {
  static constexpr DType kOutput = kType;
  static HWY_INLINE V Finish(const auto& extreme, V count, const FinishOptions& options) {
    const V empty = AsFloats(SplatInteger(static_cast<std::int64_t>(options.empty)));
    return hn::IfThenElse(IsZero(count), empty, extreme.best);
  }
};

// A normal power of two, at most the greatest magnitude unless that is subnormal.
struct TheScale : GivesFloat {
  static HWY_INLINE V Finish(const auto& extreme, V, const FinishOptions&) {
    return hn::Max(Binade(extreme.best), Splat(std::numeric_limits<double>::min()));
  }
};

// Of equal values the one with the lowest index wins.
template <typename Order>
struct ExtremePlace {
  static HWY_INLINE ExtremePlace Start() { return {Order::Worst(), Splat(kInfinity)}; }

  HWY_INLINE void Update(const Sample& sample) {
    // Indices rise, so the second test passes only for a lane's first element.
    Take(hn::Or(Order::Beats(sample.x, best), hn::Lt(sample.index, index)),
         {sample.x, sample.index});
  }
  HWY_INLINE void ShiftIndex(V shift) { index = hn::Add(index, shift); }
  HWY_INLINE void Merge(const ExtremePlace& later) {
    const M wins_tie = hn::AndNot(Order::Beats(best, later.best), hn::Lt(later.index, index));
    Take(hn::Or(Order::Beats(later.best, best), wins_tie), later);
  }
  HWY_INLINE void Take(M where, const ExtremePlace& other) {
    best = hn::IfThenElse(where, other.best, best);
    index = hn::IfThenElse(where, other.index, index);
  }

  V best;
  V index;  // Infinite until there is an element.
};

struct ThePlace : GivesInteger {
  static HWY_INLINE V Finish(const auto& extreme, V count, const FinishOptions&) {
    return WholeToInteger(hn::IfThenElse(IsZero(count), Splat(-1), extreme.index));
  }
};

}  // namespace reaxis::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
