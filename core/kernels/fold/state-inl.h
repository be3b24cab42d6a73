// The loops over the state of any accumulator: start, merge, widen and finish.
#if defined(REAXIS_KERNELS_FOLD_STATE_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef REAXIS_KERNELS_FOLD_STATE_INL_H_
#undef REAXIS_KERNELS_FOLD_STATE_INL_H_
#else
#define REAXIS_KERNELS_FOLD_STATE_INL_H_
#endif

#include <cstddef>
#include <limits>
#include <type_traits>
#include <utility>

#include "core/kernels/fold/lanes-inl.h"
#include "core/kernels/fold/reducer.h"

HWY_BEFORE_NAMESPACE();
namespace reaxis::folding::HWY_NAMESPACE {

template <typename A>
inline constexpr Index kFields = sizeof(A) / sizeof(V);

template <typename A>
HWY_INLINE auto& Field(A& accumulator, Index field) {
  return reinterpret_cast<VectorOf<typename A::Tag>*>(&accumulator)[field];
}

template <typename A>
HWY_INLINE std::byte* PlaceOf(const State& state, Index field, Index lane) {
  return state.data + field * state.stride + lane * Index{sizeof(hn::TFromD<typename A::Tag>)};
}

template <typename A>
HWY_INLINE A LoadState(const State& state, Index lane) {
  A accumulator;
#pragma GCC unroll 16
  for (Index field = 0; field < kFields<A>; ++field) {
    Field(accumulator, field) = LoadBits(typename A::Tag(), PlaceOf<A>(state, field, lane));
  }
  return accumulator;
}

template <typename A>
HWY_INLINE void StoreState(A accumulator, const State& state, Index lane) {
#pragma GCC unroll 16
  for (Index field = 0; field < kFields<A>; ++field) {
    StoreBits(Field(accumulator, field), PlaceOf<A>(state, field, lane));
  }
}

template <typename A>
HWY_INLINE A Select(hn::Mask<typename A::Tag> where, A yes, A no) {
#pragma GCC unroll 16
  for (Index field = 0; field < kFields<A>; ++field) {
    Field(yes, field) = hn::IfThenElse(where, Field(yes, field), Field(no, field));
  }
  return yes;
}

// These three call what an accumulator need not have.
template <typename A, typename D>
HWY_INLINE void PrepareIfNeeded(A& accumulator, const SampleOf<D>& first, VectorOf<D> count) {
  if constexpr (requires { &A::Prepare; }) accumulator.Prepare(first, count);
}
template <typename A>
HWY_INLINE void ShiftIndexIfAny(A& accumulator, VectorOf<typename A::Tag> shift) {
  if constexpr (requires { &A::ShiftIndex; }) accumulator.ShiftIndex(shift);
}
template <typename A>
HWY_INLINE void MergeWithinBlock(A& accumulator, const A& later) {
  if constexpr (requires { &A::MergeLane; }) {
    accumulator.MergeLane(later);
  } else {
    accumulator.Merge(later);
  }
}

// Gives the sample only to the lanes of `where`.
template <typename A, typename D>
HWY_INLINE void UpdateWhere(hn::Mask<D> where, A& accumulator, const SampleOf<D>& sample) {
  A updated = accumulator;
  PrepareIfNeeded(updated, sample, SplatNumber<D>(1));
  updated.Update(sample);
  accumulator = Select(where, updated, accumulator);
}

// An accumulator that may be told to pass over elements, and so has to count them.
template <typename A>
struct Masked {
  using Tag = typename A::Tag;
  using Vector = VectorOf<Tag>;

  static HWY_INLINE Masked Start() { return {A::Start(), hn::Zero(Tag())}; }
  HWY_INLINE void Update(const SampleOf<Tag>& sample, hn::Mask<Tag> where) {
    UpdateWhere(where, inner, sample);
    count = hn::IfThenElse(where, hn::Add(count, SplatNumber<Tag>(1)), count);
  }
  HWY_INLINE void ShiftIndex(Vector shift) { ShiftIndexIfAny(inner, shift); }
  HWY_INLINE void MergeLane(const Masked& later) {
    MergeWithinBlock(inner, later.inner);
    count = hn::Add(count, later.count);
  }
  HWY_INLINE void Merge(const Masked& later) {
    inner.Merge(later.inner);
    count = hn::Add(count, later.count);
  }
  static HWY_INLINE auto Widen(NarrowFields<Tag>& fields) {
    return Masked<decltype(A::Widen(fields))>{A::Widen(fields), fields.Next()};
  }

  A inner;
  Vector count;
};

template <typename A>
inline constexpr bool kIsMasked = false;
template <typename A>
inline constexpr bool kIsMasked<Masked<A>> = true;

template <typename A>
HWY_INLINE auto LoadWide(const State& state, Index lane) {
  if constexpr (kIsNarrow<typename A::Tag>) {
    NarrowFields<typename A::Tag> fields{PlaceOf<A>(state, 0, lane), state.stride};
    return A::Widen(fields);
  } else {
    return LoadState<A>(state, lane);
  }
}

// The accumulator that holds the total of A's blocks.
template <typename A>
using WideOf = decltype(LoadWide<A>(std::declval<State>(), 0));

// The kernels copy their arguments, or the compiler would load them again after every store.
template <typename A>
void Start(const State& given, Index lanes) {
  const State state = given;
  for (Index lane = 0; lane < lanes; lane += kLanesOf<typename A::Tag>) {
    StoreState(A::Start(), state, lane);
  }
}

template <typename A, bool kWithinBlock>
void Merge(const State& given, const State& given_later, Index lanes, Index index_shift) {
  using D = typename A::Tag;
  const State state = given;
  const State later = given_later;
  for (Index lane = 0; lane < lanes; lane += kLanesOf<D>) {
    const A before = LoadState<A>(state, lane);
    A merged = before;
    A other = LoadState<A>(later, lane);
    ShiftIndexIfAny(other, SplatNumber<D>(index_shift));
    if constexpr (kWithinBlock) {
      MergeWithinBlock(merged, other);
    } else {
      merged.Merge(other);
    }
    if (HWY_UNLIKELY(lanes - lane < kLanesOf<D>)) {
      merged = Select(hn::FirstN(D(), lanes - lane), merged, before);
    }
    StoreState(merged, state, lane);
  }
}

// From the last lane to the first, so that a wide lane overwrites only narrow ones that were read.
template <typename A>
void Widen(const State& given, Index lanes) {
  const State state = given;
  for (Index lane = (lanes - 1) / kLanes * kLanes; lane >= 0; lane -= kLanes) {
    StoreState(LoadWide<A>(state, lane), state, lane);
  }
}

template <typename Finisher, typename A>
HWY_INLINE V Answer(const A& accumulator, Index count, const FoldOptions& options) {
  V answer;
  if constexpr (kIsMasked<A>) {
    answer = Finisher::Finish(accumulator.inner, ToFloats(accumulator.count), options);
  } else {
    answer = Finisher::Finish(accumulator, Splat(count), options);
  }
  if constexpr (Finisher::kOutput != DType::kFloat64) return answer;
  // Which of two NaNs an instruction passes on is up to the compiler, so all become the same one.
  return hn::IfThenElse(IsNumber(answer), answer, Splat(std::numeric_limits<double>::quiet_NaN()));
}

template <typename A, typename Finisher>
void Finish(const State& given, Index lanes, Index count, const FoldOptions& given_options,
            std::byte* output) {
  const State state = given;
  const FoldOptions options = given_options;
  for (Index lane = 0; lane < lanes; lane += kLanes) {
    StoreBits(Answer<Finisher>(LoadState<A>(state, lane), count, options),
              output + lane * State::kWidestField);
  }
}

}  // namespace reaxis::folding::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
