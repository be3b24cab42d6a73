// The loop that runs a comparison on all pairs, with its sums in registers like a matrix product.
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
namespace reaxis::folding::HWY_NAMESPACE {

// A patch of rows by vectors keeps its sums in registers, and leaves a few for the operands.
inline constexpr Index kPairRows = kHas32Registers ? 8 : 6;
inline constexpr Index kPairVectors = kHas32Registers ? 3 : 2;
inline constexpr Index kPairColumns = kPairVectors * kLanes;

template <typename Accumulator>
inline constexpr bool kSumsInRuns = false;
template <V Sample::* kFirst, V Sample::* kSecond>
inline constexpr bool kSumsInRuns<Products<CompensatedTotal, kFirst, kSecond>> = true;

// Some rows of x against a few columns of y, packed.
struct PairPatch {
  const double* x;
  const double* y;  // [depth][kPairColumns]
  Index depth;
  State state;
  Index row_lanes;
};

template <typename Accumulator, Index kRows, Index kVectors>
struct RegisterPatch {
  static constexpr Index kSize = kRows * kVectors;

  static HWY_INLINE Index Lane(const PairPatch& patch, Index i) {
    return i / kVectors * patch.row_lanes + i % kVectors * kLanes;
  }

  template <typename Sum>
  static HWY_INLINE void Update(Sum (&sums)[kSize], const PairPatch& patch, Index step, Index end) {
    do {
      V y[kVectors];
#pragma GCC unroll 4
      for (Index v = 0; v < kVectors; ++v) {
        y[v] = hn::Load(Floats(), patch.y + step * kPairColumns + v * kLanes);
      }
#pragma GCC unroll 8
      for (Index row = 0; row < kRows; ++row) {
        const V x = Splat(patch.x[row * patch.depth + step]);
#pragma GCC unroll 4
        for (Index v = 0; v < kVectors; ++v) sums[row * kVectors + v].Update(Sample{x, y[v], x});
      }
    } while (++step < end);
  }

  static HWY_NOINLINE void Run(const PairPatch& given) {
    const PairPatch patch = given;
    if constexpr (std::is_same_v<Accumulator, Products<PlainTotal>> || kSumsInRuns<Accumulator>) {
      // The next patch's state has the whole of this one's time to arrive.
      for (Index i = 0; i < kSize * kFields<Accumulator>; ++i) {
        const std::byte* field =
            PlaceOf<Accumulator>(patch.state, i / kSize, Lane(patch, i % kSize));
        Prefetch<kCacheLine, Cache::kL1>(reinterpret_cast<std::uintptr_t>(field) +
                                         kRows * patch.row_lanes * sizeof(double));
      }
    }
    if constexpr (kSumsInRuns<Accumulator>) {
      for (Index first = 0; first < patch.depth; first += PairMatrices::kRun) {
        typename Accumulator::Run runs[kSize];
#pragma GCC unroll 32
        for (Index i = 0; i < kSize; ++i) runs[i] = Accumulator::Run::Start();
        Update(runs, patch, first, std::min(first + PairMatrices::kRun, patch.depth));
#pragma GCC unroll 32
        for (Index i = 0; i < kSize; ++i) {
          auto sum = LoadState<Accumulator>(patch.state, Lane(patch, i));
          sum.total.Add(runs[i].total.sum);
          StoreState(sum, patch.state, Lane(patch, i));
        }
      }
    } else {
      Accumulator sums[kSize];
#pragma GCC unroll 32
      for (Index i = 0; i < kSize; ++i) {
        sums[i] = LoadState<Accumulator>(patch.state, Lane(patch, i));
      }
      Update(sums, patch, 0, patch.depth);
#pragma GCC unroll 32
      for (Index i = 0; i < kSize; ++i) StoreState(sums[i], patch.state, Lane(patch, i));
    }
  }
};

// The shape of a patch, and the kernels for a whole one and for one row of it.
struct PatchKernels {
  Index fields;
  Index rows;
  Index columns;
  void (*whole)(const PairPatch&);
  void (*one_row)(const PairPatch&);
};

template <typename Accumulator, Index kVectors = kPairVectors>
PatchKernels KernelsFor() {
  constexpr Index kRows = kPairRows / (kSumsInRuns<Accumulator> ? 1 : kFields<Accumulator>);
  return {kFields<Accumulator>, kRows, kVectors * kLanes,
          &RegisterPatch<Accumulator, kRows, kVectors>::Run,
          &RegisterPatch<Accumulator, 1, kVectors>::Run};
}

inline double* Doubles(const State& state) { return reinterpret_cast<double*>(state.data); }

// For a patch that sticks out over the last column: it runs on a copy of the lanes that exist.
inline void UpdateAtEdge(void (*update)(const PairPatch&), const PairPatch& patch, Index fields,
                         Index rows, Index columns) {
  constexpr Index kFieldLanes = kPairRows * kPairColumns;
  constexpr Index kMostFields = 4;
  HWY_ALIGN double padded[kMostFields * kFieldLanes];
  for (const bool out : {true, false}) {
    for (Index field = 0; field < fields; ++field) {
      for (Index row = 0; row < rows; ++row) {
        double* own = Doubles(patch.state.FromField(field)) + row * patch.row_lanes;
        double* copy = padded + field * kFieldLanes + row * kPairColumns;
        if (out) std::fill_n(copy, kPairColumns, 0);
        std::copy_n(out ? own : copy, columns, out ? copy : own);
      }
    }
    if (out) {
      update({patch.x,
              patch.y,
              patch.depth,
              {reinterpret_cast<std::byte*>(padded), kFieldLanes * sizeof(double)},
              kPairColumns});
    }
  }
}

// Updates the first `rows` rows and `columns` columns of the lanes.
inline void UpdateCorner(const PatchKernels& kernels, const State& state,
                         const PairMatrices& matrices, Index rows, Index columns) {
  // These columns of y stay in L1 while every row of x passes by.
  HWY_ALIGN double packed[PairMatrices::kMostDepth * kPairColumns];
  for (Index column = 0; column < columns; column += kernels.columns) {
    const Index count = std::min(kernels.columns, columns - column);
    for (Index step = 0; step < matrices.depth; ++step) {
      double* to = packed + step * kPairColumns;
      const std::byte* from =
          matrices.y + (step * matrices.columns + column) * Index{sizeof(double)};
      if (count == kPairColumns) {
        for (Index lane = 0; lane < kPairColumns; lane += kLanes) {
          hn::Store(LoadBits(Floats(), from + lane * sizeof(double)), Floats(), to + lane);
        }
      } else {
        std::fill_n(to, kPairColumns, 0);
        std::memcpy(to, from, count * sizeof(double));
      }
    }
    for (Index row = 0; row < rows;) {
      const PairPatch patch{reinterpret_cast<const double*>(matrices.x) + row * matrices.depth,
                            packed, matrices.depth, state.From(row * matrices.columns + column),
                            matrices.columns};
      const Index height = row + kernels.rows <= rows ? kernels.rows : 1;
      const auto update = height == kernels.rows ? kernels.whole : kernels.one_row;
      if (count == kernels.columns) {
        update(patch);
      } else {
        UpdateAtEdge(update, patch, kernels.fields, height, count);
      }
      row += height;
    }
  }
}

template <typename Accumulator>
struct PairLoop {
  static void Run(const State& state, const PairMatrices& matrices) {
    UpdateCorner(KernelsFor<Accumulator>(), state, matrices, matrices.rows, matrices.columns);
  }
};

// A norm is the same along a whole row or column of lanes, so it is summed in one and copied.
template <typename Total>
struct PairLoop<Cosine<Total>> {
  static void Run(const State& state, const PairMatrices& matrices) {
    constexpr Index kEach = kFields<Total>;
    const State xx = state.FromField(kEach);
    const State yy = xx.FromField(kEach);
    UpdateCorner(KernelsFor<typename Cosine<Total>::Dot>(), state, matrices, matrices.rows,
                 matrices.columns);
    UpdateCorner(KernelsFor<typename Cosine<Total>::XSquares, 1>(), xx, matrices, matrices.rows,
                 std::min(matrices.columns, kLanes));
    UpdateCorner(KernelsFor<typename Cosine<Total>::YSquares>(), yy, matrices, 1, matrices.columns);
    for (Index field = 0; matrices.is_last && field < kEach; ++field) {
      double* of_x = Doubles(xx.FromField(field));
      double* of_y = Doubles(yy.FromField(field));
      for (Index lane = 0; lane < matrices.rows * matrices.columns; lane += matrices.columns) {
        std::fill_n(of_x + lane, matrices.columns, double{of_x[lane]});
        if (lane > 0) std::copy_n(of_y, matrices.columns, of_y + lane);
      }
    }
  }
};

}  // namespace reaxis::folding::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
