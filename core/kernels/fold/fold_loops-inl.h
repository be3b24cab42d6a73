// The loops that give elements to any accumulator.
#if defined(REAXIS_KERNELS_FOLD_FOLD_LOOPS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef REAXIS_KERNELS_FOLD_FOLD_LOOPS_INL_H_
#undef REAXIS_KERNELS_FOLD_FOLD_LOOPS_INL_H_
#else
#define REAXIS_KERNELS_FOLD_FOLD_LOOPS_INL_H_
#endif

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "core/kernels/fold/state-inl.h"
#include "core/kernels/fold/update.h"
#include "core/tensor/buffer.h"

HWY_BEFORE_NAMESPACE();
namespace reaxis::folding::HWY_NAMESPACE {

// The values are those that __builtin_prefetch takes.
enum class Cache { kL2 = 2, kL1 = 3 };

template <Index kBytes, Cache kCache>
HWY_INLINE void Prefetch(std::uintptr_t address) {
#pragma GCC unroll 4
  for (Index line = 0; line < kBytes; line += kCacheLine) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): a pointer may not leave its array, but this may.
    __builtin_prefetch(reinterpret_cast<const void*>(address + line), 0, static_cast<int>(kCache));
  }
}

// Follows a Lookahead in so many steps, of at most kBytes.
template <Index kBytes>
class Prefetcher {
 public:
  HWY_INLINE Prefetcher(const Lookahead& lookahead, Index steps)
      : lookahead_(lookahead),
        cursor_(lookahead.cursor),
        pace_((lookahead.bytes + steps - 1) / steps) {}

  HWY_INLINE void Step() {
    const Index detour =
        lookahead_.detours[cursor_ / Lookahead::kDetourBytes % Lookahead::kDetours];
    const std::uintptr_t address = lookahead_.base + cursor_ + detour;
    if (HWY_LIKELY(lookahead_.into_l1)) {
      Prefetch<kBytes, Cache::kL1>(address);
    } else {
      Prefetch<kBytes, Cache::kL2>(address);
    }
    cursor_ += pace_;
  }

  HWY_INLINE void JumpIfDue() {
    if (HWY_LIKELY(cursor_ < lookahead_.jump_at)) return;
    lookahead_.base += lookahead_.jump;
    lookahead_.jump_at = UINTPTR_MAX;
  }

 private:
  Lookahead lookahead_;
  std::uintptr_t cursor_;
  Index pace_;
};

// Takes the vectors of lanes in order, through one batch after another, and keeps a few at a time
// in registers while it goes down their rows. So the same loop serves wide rows, where those
// vectors are neighbours, and narrow ones, where each belongs to another batch.
//
// It reads its arguments where they are each time. Copies would not fit in the registers either.
template <typename A, typename Loader, bool kCompares>
class UpdateLoop {
 public:
  using D = typename A::Tag;
  static constexpr Index kWidth = kLanesOf<D>;
  // Enough to hide the latency of an addition, as long as their fields fit in registers.
  static constexpr Index kTogether = kLanes > 2 && kFields<A> <= (kHas32Registers ? 6 : 4) ? 4 : 2;

  static void Run(const State& state, const UpdateCall& call) {
    const FoldRows& rows = call.rows;
    Index left = rows.batches * ((rows.width + kWidth - 1) / kWidth);
    const Index steps = (left + kTogether - 1) / kTogether * (rows.rows + (rows.tail > 0 ? 1 : 0));
    UpdateLoop loop(call, steps);
    Place batch{rows.x.data, rows.y.data, rows.mask.data, 0, 0};
    for (Place next = batch; left > 0;) {
      Place places[kTogether];
      if (next.column + kTogether * kWidth <= rows.width) {
        // Neighbours in one batch, as most are.
#pragma GCC unroll 4
        for (Place& place : places) {
          place = next;
          next.ToNextVector(rows);
        }
        left -= kTogether;
        if (next.column >= rows.width && left > 0) next = batch.ToNextBatch(rows);
      } else {
        // The last vector is repeated to fill the last round. It gets the same state each time.
#pragma GCC unroll 4
        for (Place& place : places) {
          place = next;
          if (HWY_UNLIKELY(--left <= 0)) continue;
          next.ToNextVector(rows);
          if (next.column >= rows.width) next = batch.ToNextBatch(rows);
        }
      }
      loop.UpdateVectors(state, places);
    }
  }

 private:
  using Vector = VectorOf<D>;

  // Where the first row of one vector is.
  struct Place {
    HWY_INLINE void ToNextVector(const FoldRows& rows) {
      x += kWidth * Loader::kSize;
      if (kCompares) y += kWidth * Loader::kSize;
      if (kIsMasked<A> && mask != nullptr && !rows.mask_is_by_row) mask += kWidth;
      lane += kWidth;
      column += kWidth;
    }
    HWY_INLINE Place ToNextBatch(const FoldRows& rows) {
      x += rows.x.batch_stride;
      if (kCompares) y += rows.y.batch_stride;
      if (kIsMasked<A>) mask += rows.mask.batch_stride;
      lane += rows.batch_lanes;
      return *this;
    }

    const std::byte* x;
    const std::byte* y;
    const std::byte* mask;
    Index lane;    // In the state.
    Index column;  // In its batch.
  };

  HWY_INLINE UpdateLoop(const UpdateCall& call, Index steps)
      : rows_(call.rows),
        x_(call.x, steps),
        y_(call.y, steps),
        has_edge_(!rows_.starts && rows_.width % kWidth != 0),
        count_(SplatNumber<D>(rows_.rows)),
        first_index_(SplatNumber<D>(rows_.first_index)),
        index_step_(SplatNumber<D>(rows_.index_step)),
        keep_(SplatBits<D>(call.options->keep)),
        flip_(SplatBits<D>(call.options->flip)) {}

  HWY_INLINE void UpdateVectors(const State& given, const Place (&places)[kTogether]) {
    const State state = given;
    A accumulators[kTogether];
    if (rows_.starts) {
#pragma GCC unroll 4
      for (Index v = 0; v < kTogether; ++v) accumulators[v] = A::Start();
    } else {
#pragma GCC unroll 4
      for (Index v = 0; v < kTogether; ++v) accumulators[v] = LoadState<A>(state, places[v].lane);
    }
    Vector index = first_index_;
#pragma GCC unroll 4
    for (Index v = 0; v < kTogether; ++v) {
      PrepareIfNeeded(accumulators[v], SampleAt(places[v], 0, index), count_);
    }
    x_.JumpIfDue();
    if constexpr (kCompares) y_.JumpIfDue();

    Index row = 0;
    if (!kIsMasked<A> || rows_.mask.data == nullptr) {
      do {
        PrefetchOneRow();
#pragma GCC unroll 4
        for (Index v = 0; v < kTogether; ++v) {
          const SampleOf<D> sample = SampleAt(places[v], row, index);
          if constexpr (kIsMasked<A>) {
            accumulators[v].Update(sample, IsNumber(sample.x));
          } else {
            accumulators[v].Update(sample);
          }
        }
        index = hn::Add(index, index_step_);
      } while (++row < rows_.rows);
    }
    // What is left is the tail, or every row if there is a mask.
    while (row < rows_.rows + (rows_.tail > 0 ? 1 : 0)) {
      PrefetchOneRow();
      const Index width = kIsMasked<A> && row < rows_.rows ? rows_.width : rows_.tail;
#pragma GCC unroll 4
      for (Index v = 0; v < kTogether; ++v) {
        UpdateSome(accumulators[v], places[v], row, width, index);
      }
      if (!kIsMasked<A>) break;
      index = hn::Add(index, index_step_);
      ++row;
    }

    if (HWY_LIKELY(!has_edge_)) {
#pragma GCC unroll 4
      for (Index v = 0; v < kTogether; ++v) StoreState(accumulators[v], state, places[v].lane);
      return;
    }
#pragma GCC unroll 4
    for (Index v = 0; v < kTogether; ++v) {
      const Place& place = places[v];
      if (rows_.width - place.column < kWidth) {
        accumulators[v] = Select(hn::FirstN(D(), rows_.width - place.column), accumulators[v],
                                 LoadState<A>(state, place.lane));
      }
      StoreState(accumulators[v], state, place.lane);
    }
  }

  HWY_INLINE void PrefetchOneRow() {
    x_.Step();
    if constexpr (kCompares) y_.Step();
  }

  HWY_INLINE SampleOf<D> SampleAt(const Place& place, Index row, Vector index) const {
    const Vector x = Loader::Load(D(), place.x + row * rows_.x.row_stride);
    const Vector y = kCompares ? Loader::Load(D(), place.y + row * rows_.y.row_stride) : x;
    return {x, y, index, keep_, flip_};
  }

  // Updates the lanes that lie within `width` and are not masked out.
  HWY_INLINE void UpdateSome(A& accumulator, const Place& place, Index row, Index width,
                             Vector index) const {
    if (place.column >= width) return;
    auto where = hn::FirstN(D(), std::min(width - place.column, kWidth));
    const SampleOf<D> sample = SampleAt(place, row, index);
    if constexpr (kIsMasked<A>) {
      if (place.mask != nullptr) {
        const std::byte* mask = place.mask + row * rows_.mask.row_stride;
        if (!rows_.mask_is_by_row) {
          const auto bytes = FromUint8::Load(hn::RebindToSigned<D>(), mask);
          where = hn::AndNot(hn::RebindMask(D(), IsZero(bytes)), where);
        } else if (*mask == std::byte{0}) {
          return;
        }
      }
      if (kHoldsFloats<D> && rows_.skip_nan) where = hn::And(IsNumber(sample.x), where);
      accumulator.Update(sample, where);
    } else {
      UpdateWhere(where, accumulator, sample);
    }
  }

  const FoldRows& rows_;
  Prefetcher<kTogether * kWidth * Loader::kSize> x_;
  Prefetcher<kTogether * kWidth * Loader::kSize> y_;
  const bool has_edge_;  // Whether a row's last vector covers lanes that must stay as they are.
  const Vector count_;
  const Vector first_index_;
  const Vector index_step_;
  const Vector keep_;
  const Vector flip_;
};

// Short groups spend more on loading and storing their state than on their elements, so here it
// never leaves the registers. The width is a multiple of kStatePadding.
template <typename A, typename Finisher, typename Loader>
void FoldWhole(const FoldRows& given, const FoldOptions& given_options, bool as_float32,
               std::byte* output) {
  using D = typename A::Tag;
  constexpr Index kTogether = 2 * kLanes / kLanesOf<D>;
  constexpr Index kBytes = 2 * kLanes * Loader::kSize;
  const FoldRows rows = given;
  const FoldOptions options = given_options;
  const FoldRows::Operand& x = rows.x;
  const auto upcoming = reinterpret_cast<std::uintptr_t>(x.upcoming ? x.upcoming : x.data);
  // A buffer was gathered from one stretch of memory, and the next stretch is fetched in order.
  const Index lane_stride = Loader::kSize * (x.is_in_cache ? rows.rows : 1);
  const Index row_stride = x.is_in_cache ? kBytes : x.row_stride;
  for (Index lane = 0; lane < rows.width; lane += 2 * kLanes) {
    const auto sample = [&](Index v, Index row, VectorOf<D> index) HWY_ATTR {
      const Index offset = row * x.row_stride + (lane + v * kLanesOf<D>)*Loader::kSize;
      const auto value = Loader::Load(D(), x.data + offset);
      return SampleOf<D>{value, value, index, SplatBits<D>(options.keep),
                         SplatBits<D>(options.flip)};
    };
    A accumulators[kTogether];
    auto index = hn::Zero(D());
#pragma GCC unroll 2
    for (Index v = 0; v < kTogether; ++v) {
      accumulators[v] = A::Start();
      PrepareIfNeeded(accumulators[v], sample(v, 0, index), SplatNumber<D>(rows.rows));
    }
    for (Index row = 0; row < rows.rows; ++row, index = hn::Add(index, SplatNumber<D>(1))) {
      Prefetch<kBytes, Cache::kL2>(upcoming + lane * lane_stride + row * row_stride);
#pragma GCC unroll 2
      for (Index v = 0; v < kTogether; ++v) accumulators[v].Update(sample(v, row, index));
    }
#pragma GCC unroll 2
    for (Index half = 0; half < 2; ++half) {
      V answer;
      if constexpr (kIsNarrow<D>) {
        const State fields{reinterpret_cast<std::byte*>(accumulators), sizeof(V)};
        answer = Answer<Finisher>(LoadWide<A>(fields, half * kLanes), rows.rows, options);
      } else {
        answer = Answer<Finisher>(accumulators[half], rows.rows, options);
      }
      const Index first = lane + half * kLanes;
      if (as_float32) {
        StoreBits(hn::DemoteTo(hn::Rebind<float, Floats>(), answer),
                  output + first * sizeof(float));
      } else {
        StoreBits(answer, output + first * sizeof(double));
      }
    }
  }
}

}  // namespace reaxis::folding::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
