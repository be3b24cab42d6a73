// The loop that runs a comparison on all pairs, blocked in registers like a matrix product.
#if defined(REAXIS_KERNELS_FOLD_PAIR_LOOPS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef REAXIS_KERNELS_FOLD_PAIR_LOOPS_INL_H_
#undef REAXIS_KERNELS_FOLD_PAIR_LOOPS_INL_H_
#else
#define REAXIS_KERNELS_FOLD_PAIR_LOOPS_INL_H_
#endif

#include <algorithm>
#include <cstring>
#include <type_traits>

#include "core/kernels/fold/comparisons-inl.h"
#include "core/kernels/fold/fold_loops-inl.h"

HWY_BEFORE_NAMESPACE();
namespace reaxis::HWY_NAMESPACE {

// A block of rows by vectors keeps its sums in registers, and leaves a few for the operands.
inline constexpr bool kHas32Registers = kLanes == 8 || !HWY_ARCH_X86;
inline constexpr Index kPairRows = kHas32Registers ? 8 : 6;
inline constexpr Index kPairVectors = kHas32Registers ? 3 : 2;
inline constexpr Index kPairColumns = kPairVectors * kLanes;

template <typename Accumulator>
inline constexpr bool kSumsInRuns = false;
template <V Sample::* kFirst, V Sample::* kSecond>
inline constexpr bool kSumsInRuns<Products<CompensatedTotal, kFirst, kSecond>> = true;

// Some rows of x against one packed strip of y.
struct PairBlock {
  const double* x;
  const double* y;  // [depth][kPairColumns]
  Index depth;
  State state;
  Index row_lanes;
};

template <typename Accumulator, Index kRows, Index kVectors>
struct RegisterBlock {
  static constexpr Index kSize = kRows * kVectors;

  static HWY_INLINE Index Lane(const PairBlock& block, Index i) {
    return i / kVectors * block.row_lanes + i % kVectors * kLanes;
  }

  template <typename Sum>
  static HWY_INLINE void Update(Sum (&sums)[kSize], const PairBlock& block, Index step, Index end) {
    do {
      V y[kVectors];
#pragma GCC unroll 4
      for (Index v = 0; v < kVectors; ++v) {
        y[v] = hn::Load(Floats(), block.y + step * kPairColumns + v * kLanes);
      }
#pragma GCC unroll 8
      for (Index row = 0; row < kRows; ++row) {
        const V x = Splat(block.x[row * block.depth + step]);
#pragma GCC unroll 4
        for (Index v = 0; v < kVectors; ++v) sums[row * kVectors + v].Update(Sample{x, y[v], x});
      }
    } while (++step < end);
  }

  static HWY_NOINLINE void Run(const PairBlock& given) {
    const PairBlock block = given;
    if constexpr (std::is_same_v<Accumulator, Products<PlainTotal>> || kSumsInRuns<Accumulator>) {
      // The next block's state has the whole of this one's time to arrive.
      for (Index i = 0; i < kSize * kFields<Accumulator>; ++i) {
        const double* field = block.state.fields + i / kSize * block.state.stride;
        Fetch<3>(reinterpret_cast<std::uintptr_t>(field + Lane(block, i % kSize)) +
                 kRows * block.row_lanes * sizeof(double));
      }
    }
    if constexpr (kSumsInRuns<Accumulator>) {
      for (Index first = 0; first < block.depth; first += PairPanel::kRun) {
        typename Accumulator::Run runs[kSize];
#pragma GCC unroll 32
        for (Index i = 0; i < kSize; ++i) runs[i] = Accumulator::Run::Start();
        Update(runs, block, first, std::min(first + PairPanel::kRun, block.depth));
#pragma GCC unroll 32
        for (Index i = 0; i < kSize; ++i) {
          auto sum = LoadState<Accumulator>(block.state, Lane(block, i));
          sum.total.Add(runs[i].total.sum);
          StoreState(sum, block.state, Lane(block, i));
        }
      }
    } else {
      Accumulator sums[kSize];
#pragma GCC unroll 32
      for (Index i = 0; i < kSize; ++i) {
        sums[i] = LoadState<Accumulator>(block.state, Lane(block, i));
      }
      Update(sums, block, 0, block.depth);
#pragma GCC unroll 32
      for (Index i = 0; i < kSize; ++i) StoreState(sums[i], block.state, Lane(block, i));
    }
  }
};

// The shape of a register block, and the kernels for a whole one and for one row of it.
struct BlockKernels {
  Index fields;
  Index rows;
  Index columns;
  void (*whole)(const PairBlock&);
  void (*one_row)(const PairBlock&);
};

template <typename Accumulator, Index kVectors = kPairVectors>
BlockKernels KernelsFor() {
  constexpr Index kRows = kPairRows / (kSumsInRuns<Accumulator> ? 1 : kFields<Accumulator>);
  return {kFields<Accumulator>, kRows, kVectors * kLanes,
          &RegisterBlock<Accumulator, kRows, kVectors>::Run,
          &RegisterBlock<Accumulator, 1, kVectors>::Run};
}

// For a block that sticks out over the last column: it runs on a copy of the lanes that exist.
inline void UpdateAtEdge(void (*update)(const PairBlock&), const PairBlock& block, Index fields,
                         Index rows, Index columns) {
  constexpr Index kFieldLanes = kPairRows * kPairColumns;
  constexpr Index kMostFields = 4;
  HWY_ALIGN double padded[kMostFields * kFieldLanes];
  for (const bool out : {true, false}) {
    for (Index field = 0; field < fields; ++field) {
      for (Index row = 0; row < rows; ++row) {
        double* own = block.state.fields + field * block.state.stride + row * block.row_lanes;
        double* copy = padded + field * kFieldLanes + row * kPairColumns;
        if (out) std::fill_n(copy, kPairColumns, 0);
        std::copy_n(out ? own : copy, columns, out ? copy : own);
      }
    }
    if (out) update({block.x, block.y, block.depth, {padded, kFieldLanes}, kPairColumns});
  }
}

// Updates the first `rows` rows and `columns` columns of the panel's lanes.
inline void UpdateCorner(const BlockKernels& kernels, State state, const PairPanel& panel,
                         Index rows, Index columns) {
  // The strip stays in L1 while every row of x passes by.
  HWY_ALIGN double strip[PairPanel::kMostDepth * kPairColumns];
  for (Index column = 0; column < columns; column += kernels.columns) {
    const Index count = std::min(kernels.columns, columns - column);
    for (Index step = 0; step < panel.depth; ++step) {
      double* to = strip + step * kPairColumns;
      const std::byte* from = panel.y + (step * panel.columns + column) * Index{sizeof(double)};
      if (count == kPairColumns) {
        for (Index lane = 0; lane < kPairColumns; lane += kLanes) {
          hn::Store(FromFloat64::Load(from + lane * sizeof(double)), Floats(), to + lane);
        }
      } else {
        std::fill_n(to, kPairColumns, 0);
        std::memcpy(to, from, count * sizeof(double));
      }
    }
    for (Index row = 0; row < rows;) {
      const PairBlock block{reinterpret_cast<const double*>(panel.x) + row * panel.depth, strip,
                            panel.depth, state.From(row * panel.columns + column), panel.columns};
      const Index height = row + kernels.rows <= rows ? kernels.rows : 1;
      const auto update = height == kernels.rows ? kernels.whole : kernels.one_row;
      if (count == kernels.columns) {
        update(block);
      } else {
        UpdateAtEdge(update, block, kernels.fields, height, count);
      }
      row += height;
    }
  }
}

template <typename Accumulator>
struct PairLoop {
  static void Run(State state, const PairPanel& panel) {
    UpdateCorner(KernelsFor<Accumulator>(), state, panel, panel.rows, panel.columns);
  }
};

// A norm is the same along a whole row or column of lanes, so it is summed in one and copied.
template <typename Total>
struct PairLoop<Cosine<Total>> {
  static void Run(State state, const PairPanel& panel) {
    constexpr Index kEach = kFields<Total>;
    const State xx = state.From(kEach * state.stride);
    const State yy = xx.From(kEach * state.stride);
    UpdateCorner(KernelsFor<typename Cosine<Total>::Dot>(), state, panel, panel.rows,
                 panel.columns);
    UpdateCorner(KernelsFor<typename Cosine<Total>::XSquares, 1>(), xx, panel, panel.rows,
                 std::min(panel.columns, kLanes));
    UpdateCorner(KernelsFor<typename Cosine<Total>::YSquares>(), yy, panel, 1, panel.columns);
    for (Index field = 0; panel.is_last && field < kEach; ++field) {
      double* of_x = xx.fields + field * state.stride;
      double* of_y = yy.fields + field * state.stride;
      for (Index lane = 0; lane < panel.rows * panel.columns; lane += panel.columns) {
        std::fill_n(of_x + lane, panel.columns, double{of_x[lane]});
        if (lane > 0) std::copy_n(of_y, panel.columns, of_y + lane);
      }
    }
  }
};

}  // namespace reaxis::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
