// The loops that run any accumulator: start, update, merge and finish.
#if defined(REAXIS_KERNELS_FOLD_FOLD_LOOPS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef REAXIS_KERNELS_FOLD_FOLD_LOOPS_INL_H_
#undef REAXIS_KERNELS_FOLD_FOLD_LOOPS_INL_H_
#else
#define REAXIS_KERNELS_FOLD_FOLD_LOOPS_INL_H_
#endif

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <limits>

#include "core/kernels/fold/lanes-inl.h"
#include "core/kernels/fold/reducer.h"

HWY_BEFORE_NAMESPACE();
namespace reaxis::HWY_NAMESPACE {

template <typename Accumulator>
inline constexpr Index kFields = sizeof(Accumulator) / sizeof(V);

template <typename Accumulator>
HWY_INLINE V& Field(Accumulator& accumulator, Index field) {
  return reinterpret_cast<V*>(&accumulator)[field];
}

template <typename Accumulator>
HWY_INLINE Accumulator LoadState(State state, Index lane) {
  Accumulator accumulator;
#pragma GCC unroll 16
  for (Index field = 0; field < kFields<Accumulator>; ++field) {
    Field(accumulator, field) = hn::LoadU(Floats(), state.fields + field * state.stride + lane);
  }
  return accumulator;
}

template <typename Accumulator>
HWY_INLINE void StoreState(Accumulator accumulator, State state, Index lane) {
#pragma GCC unroll 16
  for (Index field = 0; field < kFields<Accumulator>; ++field) {
    hn::StoreU(Field(accumulator, field), Floats(), state.fields + field * state.stride + lane);
  }
}

template <typename Accumulator>
HWY_INLINE Accumulator Select(M where, Accumulator yes, Accumulator no) {
#pragma GCC unroll 16
  for (Index field = 0; field < kFields<Accumulator>; ++field) {
    Field(yes, field) = hn::IfThenElse(where, Field(yes, field), Field(no, field));
  }
  return yes;
}

// An accumulator that may be told to pass over elements, and so has to count.
template <typename Accumulator>
struct Masked {
  static HWY_INLINE Masked Start() { return {Accumulator::Start(), Splat(0)}; }
  HWY_INLINE void Update(const Sample& sample) {
    inner.Update(sample);
    count = hn::Add(count, Splat(1));
  }
  HWY_INLINE void ShiftIndex(V shift) {
    if constexpr (requires { inner.ShiftIndex(shift); }) inner.ShiftIndex(shift);
  }
  HWY_INLINE void Merge(const Masked& later) {
    inner.Merge(later.inner);
    count = hn::Add(count, later.count);
  }

  Accumulator inner;
  V count;
};

template <typename Accumulator>
inline constexpr bool kIsMasked = false;
template <typename Accumulator>
inline constexpr bool kIsMasked<Masked<Accumulator>> = true;

template <typename Accumulator>
void Start(State state, Index lanes) {
  for (Index lane = 0; lane < lanes; lane += kLanes) StoreState(Accumulator::Start(), state, lane);
}

template <typename Accumulator>
void Merge(State state, State later, Index lanes, Index index_shift) {
  for (Index lane = 0; lane < lanes; lane += kLanes) {
    auto accumulator = LoadState<Accumulator>(state, lane);
    auto other = LoadState<Accumulator>(later, lane);
    if constexpr (requires { other.ShiftIndex(V()); }) other.ShiftIndex(Splat(index_shift));
    accumulator.Merge(other);
    StoreState(accumulator, state, lane);
  }
}

template <typename Finisher, typename Accumulator>
HWY_INLINE V Answer(const Accumulator& accumulator, Index count, const FinishOptions& options) {
  V answer;
  if constexpr (kIsMasked<Accumulator>) {
    answer = Finisher::Finish(accumulator.inner, accumulator.count, options);
  } else {
    answer = Finisher::Finish(accumulator, Splat(count), options);
  }
  if constexpr (Finisher::kOutput != DType::kFloat64) return answer;
  // Which of two NaNs an instruction passes on is up to the compiler.
  return hn::IfThenElse(IsNumber(answer), answer, Splat(std::numeric_limits<double>::quiet_NaN()));
}

template <typename Accumulator, typename Finisher>
void Finish(State state, Index lanes, Index count, const FinishOptions& given, std::byte* output) {
  const FinishOptions options = given;
  for (Index lane = 0; lane < lanes; lane += kLanes) {
    hn::StoreU(Answer<Finisher>(LoadState<Accumulator>(state, lane), count, options), Floats(),
               reinterpret_cast<double*>(output) + lane);
  }
}

// Rows that are read side by side. More would outnumber the ways of L1 when the stride is a power
// of two, and fewer would spend the time on loading and storing state.
inline constexpr Index kBandRows = 8;

// Batches that are read side by side. A batch of narrow rows is a single stream, and memory serves
// several streams a fifth faster than one, if they lie on different pages.
HWY_INLINE Index BatchesTogether(const Panel& panel) {
  constexpr Index kPage = 4096;
  const bool is_one_stream = panel.x.row_stride * kBandRows < kPage;
  return is_one_stream && panel.rows * panel.x.row_stride >= kPage / 2 ? 4 : 1;
}

// Reads one operand of a panel.
template <typename Loader>
class OperandReader {
 public:
  OperandReader(const Panel::Operand& operand, const Panel& panel)
      : operand_(operand),
        size_((panel.batches - 1) * operand.batch_stride + (panel.rows - 1) * operand.row_stride +
              panel.width * Loader::kSize) {
    // Far enough ahead to cover the latency of memory: whole bands, or else whole batches.
    constexpr Index kAhead = 4096;
    const Index row_bytes = panel.width * Loader::kSize;
    const bool has_bands = panel.rows > kBandRows || panel.batches == 1;
    const Index step = has_bands ? kBandRows * operand.row_stride : operand.batch_stride;
    ahead_ = step * (1 + kAhead / (row_bytes * (has_bands ? kBandRows : panel.rows)));
    // Batches that soon end look to the ones that will take their places.
    const Index together = std::min(BatchesTogether(panel), panel.batches);
    if (together > 1 && panel.rows * operand.row_stride <= 4 * kAhead) {
      ahead_ = together * operand.batch_stride;
    }
    // A single band has nothing after it but its own rows' continuations.
    if (panel.rows <= kBandRows && panel.batches == 1 && row_bytes >= kAhead / 4) {
      ahead_ = row_bytes;
    }
    if (operand.upcoming != nullptr) ahead_ = Address(operand.upcoming) - Address(operand.data);
  }

  HWY_INLINE Index Offset(Index batch, Index row, Index lane) const {
    return batch * operand_.batch_stride + row * operand_.row_stride + lane * Loader::kSize;
  }

  // With kAtEdge, lanes past the end of the panel are read as zero.
  template <bool kAtEdge>
  HWY_INLINE V Load(Index batch, Index row, Index lane) const {
    const Index offset = Offset(batch, row, lane);
    constexpr Index kBytes = kLanes * Loader::kSize;
    if (!kAtEdge || offset + kBytes <= size_) return Loader::Load(operand_.data + offset);
    std::byte padded[kBytes] = {};
    std::memcpy(padded, operand_.data + offset, size_ - offset);
    return Loader::Load(padded);
  }

  HWY_INLINE void PrefetchFor(Index batch, Index row, Index lane) const {
    Prefetch(operand_.data, Offset(batch, row, lane) + ahead_);
  }

 private:
  Panel::Operand operand_;
  Index size_;
  Index ahead_;
};

template <typename Accumulator, typename Loader, bool kCompares>
class PanelLoop {
 public:
  static void Run(State state, const Panel& panel) { PanelLoop(panel).Update(state); }

 private:
  explicit PanelLoop(const Panel& panel)
      : panel_(panel), x_(panel.x, panel), y_(panel.y, panel), mask_(panel.mask, panel) {}

  // Vectors that go down the rows together: up to a line's worth, which shares one prefetch, while
  // their state fits in registers.
  static constexpr Index kTogether =
      std::clamp<Index>(kCacheLine / Loader::kSize / kLanes, 1, kFields<Accumulator> <= 2 ? 4 : 2);

  HWY_INLINE void Update(State state) const {
    const Index together = BatchesTogether(panel_);
    for (Index first = 0; first < panel_.batches; first += together) {
      const Index end = std::min(first + together, panel_.batches);
      for (Index row = 0; row < panel_.rows; row += kBandRows) {
        for (Index batch = first; batch < end; ++batch) UpdateBand(state, batch, row);
      }
    }
  }

  HWY_INLINE void UpdateBand(State state, Index batch, Index row) const {
    const State lanes = state.From(batch * panel_.batch_lanes);
    const Index end = std::min(row + kBandRows, panel_.rows);
    Index lane = 0;
    for (; lane + kTogether * kLanes <= panel_.width; lane += kTogether * kLanes) {
      UpdateVectors<kTogether, false>(lanes, batch, row, end, lane);
    }
    for (; lane < panel_.width; lane += kLanes) {
      UpdateVectors<1, true>(lanes, batch, row, end, lane);
    }
  }

  template <Index kVectors, bool kAtEdge>
  HWY_INLINE void UpdateVectors(State lanes, Index batch, Index row, Index end, Index lane) const {
    Accumulator accumulators[kVectors];
#pragma GCC unroll 4
    for (Index v = 0; v < kVectors; ++v) {
      accumulators[v] = LoadState<Accumulator>(lanes, lane + v * kLanes);
    }
    V index = Splat(panel_.first_index + row * panel_.index_step);
    do {
      x_.PrefetchFor(batch, row, lane);
      if constexpr (kCompares) y_.PrefetchFor(batch, row, lane);
      if (!IsMaskedOut(batch, row)) {
#pragma GCC unroll 4
        for (Index v = 0; v < kVectors; ++v) {
          UpdateOne<kAtEdge>(accumulators[v], batch, row, lane + v * kLanes, index);
        }
      }
      index = hn::Add(index, Splat(panel_.index_step));
    } while (++row < end);
    if constexpr (kAtEdge) {
      accumulators[0] = Select(hn::FirstN(Floats(), panel_.width - lane), accumulators[0],
                               LoadState<Accumulator>(lanes, lane));
    }
#pragma GCC unroll 4
    for (Index v = 0; v < kVectors; ++v) StoreState(accumulators[v], lanes, lane + v * kLanes);
  }

  HWY_INLINE bool IsMaskedOut(Index batch, Index row) const {
    return kIsMasked<Accumulator> && panel_.mask_is_by_row &&
           panel_.mask.data[mask_.Offset(batch, row, 0)] == std::byte{0};
  }

  template <bool kAtEdge>
  HWY_INLINE void UpdateOne(Accumulator& accumulator, Index batch, Index row, Index lane,
                            V index) const {
    const V x = x_.template Load<kAtEdge>(batch, row, lane);
    Sample sample{x, x, index};
    if constexpr (kCompares) sample.y = y_.template Load<kAtEdge>(batch, row, lane);
    if constexpr (kIsMasked<Accumulator>) {
      M keep = panel_.skip_nan ? IsNumber(x) : IsZero(Splat(0));
      if (panel_.mask.data != nullptr && !panel_.mask_is_by_row) {
        keep = hn::AndNot(IsZero(mask_.template Load<kAtEdge>(batch, row, lane)), keep);
      }
      Accumulator updated = accumulator;
      updated.Update(sample);
      accumulator = Select(keep, updated, accumulator);
    } else {
      accumulator.Update(sample);
    }
  }

  const Panel panel_;
  const OperandReader<Loader> x_;
  const OperandReader<Loader> y_;
  const OperandReader<FromBool> mask_;
};

// Short groups spend more on loading and storing their state than on their elements, so here it
// never leaves the registers. The panel's width is a multiple of kStatePadding.
template <typename Accumulator, typename Finisher, typename Loader>
void FoldWhole(const Panel& given, const FinishOptions& given_options, bool as_float32,
               std::byte* output) {
  constexpr Index kTogether = 2;
  const Panel panel = given;
  const FinishOptions options = given_options;
  const OperandReader<Loader> reader(panel.x, panel);
  for (Index lane = 0; lane < panel.width; lane += kTogether * kLanes) {
    Accumulator accumulators[kTogether] = {Accumulator::Start(), Accumulator::Start()};
    V index = Splat(0);
    for (Index row = 0; row < panel.rows; ++row, index = hn::Add(index, Splat(1))) {
      reader.PrefetchFor(0, row, lane);
#pragma GCC unroll 2
      for (Index v = 0; v < kTogether; ++v) {
        const V x = reader.template Load<false>(0, row, lane + v * kLanes);
        accumulators[v].Update(Sample{x, x, index});
      }
    }
#pragma GCC unroll 2
    for (Index v = 0; v < kTogether; ++v) {
      const V answer = Answer<Finisher>(accumulators[v], panel.rows, options);
      const hn::Rebind<float, Floats> narrow;
      if (as_float32) {
        hn::StoreU(hn::DemoteTo(narrow, answer), narrow,
                   reinterpret_cast<float*>(output) + lane + v * kLanes);
      } else {
        hn::StoreU(answer, Floats(), reinterpret_cast<double*>(output) + lane + v * kLanes);
      }
    }
  }
}

}  // namespace reaxis::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
