// Sums, counts and extremes of 8- and 16-bit integers. These are exact in any order, so many rows
// are first condensed into one in narrow lanes, of which a vector has four to eight times as many.
#if defined(REAXIS_KERNELS_FOLD_CONDENSE_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef REAXIS_KERNELS_FOLD_CONDENSE_INL_H_
#undef REAXIS_KERNELS_FOLD_CONDENSE_INL_H_
#else
#define REAXIS_KERNELS_FOLD_CONDENSE_INL_H_
#endif

#include <algorithm>
#include <bit>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "core/kernels/fold/fold_loops-inl.h"
#include "core/kernels/fold/sums-inl.h"
#include "core/tensor/numbers.h"

HWY_BEFORE_NAMESPACE();
namespace reaxis::HWY_NAMESPACE {

template <typename T>
struct CondenseSum {
  using Partial =
      std::conditional_t<sizeof(T) == 2, std::int32_t,
                         std::conditional_t<std::is_signed_v<T>, std::int16_t, std::uint16_t>>;
  static constexpr Partial kStart = 0;
  static HWY_INLINE Partial Add(Partial partial, T x) { return partial + x; }
};
template <typename T>
struct CondenseMagnitudes {
  using Partial = std::int32_t;
  static constexpr Partial kStart = 0;
  static HWY_INLINE Partial Add(Partial partial, T x) { return partial + (x < 0 ? -x : x); }
};
template <typename T>
struct CondenseSquares {
  using Partial = std::conditional_t<sizeof(T) == 2, std::int64_t, std::int32_t>;
  static constexpr Partial kStart = 0;
  static HWY_INLINE Partial Add(Partial partial, T x) {
    using Square = std::conditional_t<sizeof(T) == 2, std::uint32_t, std::uint16_t>;
    return partial +
           static_cast<Square>(static_cast<std::uint32_t>(x) * static_cast<std::uint32_t>(x));
  }
};
template <typename T>
struct CondenseCount {
  using Partial = std::uint16_t;
  static constexpr Partial kStart = 0;
  static HWY_INLINE Partial Add(Partial partial, T x) { return partial + (x != 0 ? 1 : 0); }
};
template <typename T>
struct CondenseMax {
  using Partial = T;
  static constexpr Partial kStart = std::numeric_limits<T>::min();
  static HWY_INLINE Partial Add(Partial partial, T x) { return x > partial ? x : partial; }
};
template <typename T>
struct CondenseMin {
  using Partial = T;
  static constexpr Partial kStart = std::numeric_limits<T>::max();
  static HWY_INLINE Partial Add(Partial partial, T x) { return x < partial ? x : partial; }
};

// No partial overflows within this many rows.
inline constexpr Index kCondensedRows = 256;
// Wide enough for the vector loop to dominate, and small enough for L1.
inline constexpr Index kCondensedWidth = 1024;

using CondenseFunction = void (*)(const std::byte* x, Index row_stride, Index rows, Index width,
                                  std::int64_t* row);

template <template <typename> class Operation, typename T>
void Condense(const std::byte* HWY_RESTRICT x, Index row_stride, Index rows, Index width,
              std::int64_t* HWY_RESTRICT row) {
  using Op = Operation<T>;
  alignas(kCacheLine) typename Op::Partial partials[kCondensedWidth];
  std::fill_n(partials, width, Op::kStart);
  const Index row_bytes = width * Index{sizeof(T)};
  const Index ahead = row_stride * (1 + 4096 / row_bytes);
  for (Index done = 0; done < rows; ++done) {
    const std::byte* from = x + done * row_stride;
    for (Index line = 0; line < row_bytes; line += kCacheLine) Prefetch(from, ahead + line);
    for (Index i = 0; i < width; ++i) partials[i] = Op::Add(partials[i], ReadNumber<T>(from, i));
  }
  std::copy_n(partials, width, row);
}

// Runs `update`, which takes int64, on the condensed rows of a panel of elements of `size` bytes.
inline void UpdateCondensed(CondenseFunction condense, Index size,
                            void (*update)(State, const Panel&), State state, const Panel& panel) {
  alignas(kCacheLine) std::int64_t condensed[kCondensedWidth];
  Panel few{.x = {reinterpret_cast<const std::byte*>(condensed)}, .batch_lanes = panel.batch_lanes};
  const Panel::Operand& x = panel.x;
  for (Index first = 0; first < panel.width; first += kCondensedWidth) {
    few.width = std::min(kCondensedWidth, panel.width - first);
    const bool contiguous = x.row_stride == few.width * size;
    few.x.row_stride = few.width * Index{sizeof(std::int64_t)};
    for (Index batch = 0; batch < panel.batches; ++batch) {
      for (Index row = 0; row < panel.rows;) {
        // Short rows that lie end to end are taken several at a time, as one long row.
        const Index left = panel.rows - row;
        const auto most =
            static_cast<std::uint64_t>(std::min(kCondensedWidth / few.width, left / 8));
        few.rows = contiguous ? std::max<Index>(std::bit_floor(most), 1) : 1;
        const Index long_rows = std::min(left / few.rows, kCondensedRows);
        condense(x.data + (batch * x.batch_stride + row * x.row_stride + first * size),
                 few.rows * x.row_stride, long_rows, few.rows * few.width, condensed);
        update(state.From(batch * panel.batch_lanes + first), few);
        row += long_rows * few.rows;
      }
    }
  }
}

// An exact sum of integers, whose value is a float64.
struct ExactTotal {
  static HWY_INLINE ExactTotal Start() { return {WrappingTotal::Start()}; }
  HWY_INLINE void Add(V term) { integer.Add(term); }
  HWY_INLINE void Merge(const ExactTotal& later) { integer.Merge(later.integer); }
  HWY_INLINE V Value() const { return hn::ConvertTo(Floats(), AsIntegers(integer.sum)); }
  HWY_INLINE V Root() const { return hn::Sqrt(Value()); }

  WrappingTotal integer;
};
using ExactSum = SumOf<ExactTotal, Element>;

// Squares of 16 bits fill 32, so their sum is exact in groups smaller than this.
inline constexpr Index kLargestExactGroup = Index{1} << 31;

struct ExactMoments {
  static HWY_INLINE ExactMoments Start() { return {ExactTotal::Start(), ExactTotal::Start()}; }
  HWY_INLINE void Merge(const ExactMoments& later) {
    sum.Merge(later.sum);
    squares.Merge(later.squares);
  }

  // Moves both sums, in integers, to the whole number nearest the mean. Little then cancels.
  HWY_INLINE V Variance(V elements, V divisor) const {
    const V center = hn::Round(hn::Div(sum.Value(), elements));
    const V rest = hn::Sub(sum.Value(), hn::Mul(elements, center));
    ExactTotal centered = squares;
    centered.integer.AddProduct(WholeToInteger(hn::Neg(center)),
                                WholeToInteger(hn::Add(sum.Value(), rest)));
    return hn::Div(hn::Sub(centered.Value(), hn::Div(hn::Mul(rest, rest), elements)), divisor);
  }

  ExactTotal sum;
  ExactTotal squares;
};

template <template <typename> class Operation, typename T, typename Accumulator = ExactSum>
void UpdateSmall(State state, const Panel& panel) {
  UpdateCondensed(&Condense<Operation, T>, sizeof(T),
                  &PanelLoop<Accumulator, FromInt64, false>::Run, state, panel);
}

template <typename T>
void UpdateSmallMoments(State state, const Panel& panel) {
  UpdateSmall<CondenseSum, T>(state, panel);
  UpdateSmall<CondenseSquares, T>(state.From(state.stride), panel);
}

}  // namespace reaxis::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
