// The loop that runs a comparison on all pairs, blocked in registers like a matrix product.
#if defined(REAXIS_KERNELS_PAIR_LOOPS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef REAXIS_KERNELS_PAIR_LOOPS_INL_H_
#undef REAXIS_KERNELS_PAIR_LOOPS_INL_H_
#else
#define REAXIS_KERNELS_PAIR_LOOPS_INL_H_
#endif

#include <algorithm>
#include <cstring>
#include <type_traits>

#include "core/kernels/comparisons-inl.h"
#include "core/kernels/fold_loops-inl.h"

HWY_BEFORE_NAMESPACE();
namespace reaxis::HWY_NAMESPACE {

// A block of rows by vectors keeps its sums in registers, and leaves a few for the operands.
inline constexpr bool kHas32Registers = kLanes == 8 || !HWY_ARCH_X86;
inline constexpr Index kPairRows = kHas32Registers ? 8 : 6;
inline constexpr Index kPairVectors = kHas32Registers ? 3 : 2;
inline constexpr Index kPairColumns = kPairVectors * kLanes;

// Compensating every product would take seven times as long as a plain one. Runs of this length
// are summed plainly instead, which errs no more than the leaves of pairwise summation do.
inline constexpr Index kPairRun = 16;

template <typename Accumulator>
inline constexpr bool kSumsInRuns = false;
template <V Sample::* kFirst, V Sample::* kSecond>
inline constexpr bool kSumsInRuns<Products<CompensatedTotal, kFirst, kSecond>> = true;

// kRows rows of x against one packed strip of y.
struct PairBlock {
  const double* x;
  const double* y;  // [depth][kPairColumns]
  Index depth;
  State state;
  Index row_lanes;
  Index columns;
};

template <typename Accumulator, Index kRows>
HWY_INLINE void UpdateRange(Accumulator (&sums)[kRows][kPairVectors], const PairBlock& block,
                            Index first, Index end) {
  for (Index step = first; step < end; ++step) {
    V y[kPairVectors];
#pragma GCC unroll 4
    for (Index v = 0; v < kPairVectors; ++v) {
      y[v] = hn::Load(Floats(), block.y + step * kPairColumns + v * kLanes);
    }
#pragma GCC unroll 8
    for (Index row = 0; row < kRows; ++row) {
      const V x = Splat(block.x[row * block.depth + step]);
#pragma GCC unroll 4
      for (Index v = 0; v < kPairVectors; ++v) sums[row][v].Update(Sample{x, y[v], Splat(0)});
    }
  }
}

// Lanes past the strip's columns are the next row's, and are left as they are.
template <typename Accumulator>
HWY_INLINE void StorePairs(const Accumulator& sum, const PairBlock& block, Index row, Index v) {
  const Index lane = row * block.row_lanes + v * kLanes;
  if (block.columns == kPairColumns) return StoreState(sum, block.state, lane);
  const M inside = hn::FirstN(Floats(), std::max<Index>(block.columns - v * kLanes, 0));
  StoreState(Select(inside, sum, LoadState<Accumulator>(block.state, lane)), block.state, lane);
}

template <typename Accumulator, Index kRows>
void UpdateBlock(const PairBlock& given) {
  const PairBlock block = given;
  if constexpr (kSumsInRuns<Accumulator>) {
    using Run = typename Accumulator::Run;
    for (Index first = 0; first < block.depth; first += kPairRun) {
      Run runs[kRows][kPairVectors];
#pragma GCC unroll 32
      for (Index i = 0; i < kRows * kPairVectors; ++i) {
        runs[i / kPairVectors][i % kPairVectors] = Run::Start();
      }
      UpdateRange(runs, block, first, std::min(first + kPairRun, block.depth));
#pragma GCC unroll 32
      for (Index i = 0; i < kRows * kPairVectors; ++i) {
        const Index row = i / kPairVectors;
        const Index v = i % kPairVectors;
        auto sum = LoadState<Accumulator>(block.state, row * block.row_lanes + v * kLanes);
        sum.total.Add(runs[row][v].total.sum);
        StorePairs(sum, block, row, v);
      }
    }
  } else {
    Accumulator sums[kRows][kPairVectors];
#pragma GCC unroll 32
    for (Index i = 0; i < kRows * kPairVectors; ++i) {
      const Index row = i / kPairVectors;
      const Index v = i % kPairVectors;
      sums[row][v] = LoadState<Accumulator>(block.state, row * block.row_lanes + v * kLanes);
    }
    UpdateRange(sums, block, 0, block.depth);
#pragma GCC unroll 32
    for (Index i = 0; i < kRows * kPairVectors; ++i) {
      StorePairs(sums[i / kPairVectors][i % kPairVectors], block, i / kPairVectors,
                 i % kPairVectors);
    }
  }
}

// Updates the first `rows` rows and `columns` columns of the panel's lanes.
template <typename Accumulator>
void UpdateCorner(State state, const PairPanel& panel, Index rows, Index columns) {
  constexpr Index kHeld = kSumsInRuns<Accumulator> ? 1 : kFields<Accumulator>;
  constexpr Index kRows = kPairRows / kHeld;
  // The strip stays in L1 while every row of x passes by.
  HWY_ALIGN double strip[PairPanel::kMostDepth * kPairColumns];
  for (Index column = 0; column < columns; column += kPairColumns) {
    const Index count = std::min(kPairColumns, columns - column);
    for (Index step = 0; step < panel.depth; ++step) {
      double* to = strip + step * kPairColumns;
      const std::byte* from = panel.y + (step * panel.columns + column) * Index{sizeof(double)};
      if (count == kPairColumns) {
        std::memcpy(to, from, kPairColumns * sizeof(double));
      } else {
        std::fill_n(to, kPairColumns, 0);
        std::memcpy(to, from, count * sizeof(double));
      }
    }
    for (Index row = 0; row < rows;) {
      const PairBlock block{reinterpret_cast<const double*>(panel.x) + row * panel.depth,
                            strip,
                            panel.depth,
                            state.From(row * panel.columns + column),
                            panel.columns,
                            count};
      const bool whole = row + kRows <= rows;
      (whole ? UpdateBlock<Accumulator, kRows> : UpdateBlock<Accumulator, 1>)(block);
      row += whole ? kRows : 1;
    }
  }
}

template <typename Accumulator>
struct PairLoop {
  static void Run(State state, const PairPanel& panel) {
    UpdateCorner<Accumulator>(state, panel, panel.rows, panel.columns);
  }
};

// A norm is the same along a whole row or column of lanes, so it is summed in one and copied.
template <typename Total>
struct PairLoop<Cosine<Total>> {
  static void Run(State state, const PairPanel& panel) {
    constexpr Index kEach = kFields<Total>;
    const State xx = state.From(kEach * state.stride);
    const State yy = xx.From(kEach * state.stride);
    UpdateCorner<typename Cosine<Total>::Dot>(state, panel, panel.rows, panel.columns);
    UpdateCorner<typename Cosine<Total>::XSquares>(xx, panel, panel.rows, 1);
    UpdateCorner<typename Cosine<Total>::YSquares>(yy, panel, 1, panel.columns);
    for (Index field = 0; field < kEach; ++field) {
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
