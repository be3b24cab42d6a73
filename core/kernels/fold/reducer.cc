// The table that gives each reduction and comparison its accumulator and its finisher.
#include "core/kernels/fold/reducer.h"

#include <algorithm>
#include <bit>
#include <initializer_list>
#include <limits>
#include <optional>
#include <type_traits>

#include "core/base/status.h"
#include "core/tensor/dtype.h"
#include "core/tensor/numbers.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/kernels/fold/reducer.cc"
#include "hwy/foreach_target.h"
// These come after foreach_target.h, which includes this file once for each target.
#include "core/kernels/fold/comparisons-inl.h"
#include "core/kernels/fold/condense-inl.h"
#include "core/kernels/fold/extremes-inl.h"
#include "core/kernels/fold/fold_loops-inl.h"
#include "core/kernels/fold/pair_loops-inl.h"
#include "core/kernels/fold/sums-inl.h"

HWY_BEFORE_NAMESPACE();
namespace reaxis::HWY_NAMESPACE {
namespace {

using Request = ReducerRequest;

template <typename Accumulator, typename Finisher>
Reducer Assemble(DType input) {
  return {.input = input,
          .output = Finisher::kOutput,
          .fields = kFields<Accumulator>,
          .start = &Start<Accumulator>,
          .merge = &Merge<Accumulator>,
          .finish = &Finish<Accumulator, Finisher>};
}

// The dtypes that a family of accumulators reads. Any other is cast to that of Main, which is also
// the only one that is read with a mask.
template <typename Main, typename... Others>
struct Reading {
  template <typename Accumulator, typename Finisher, bool kCompares = false>
  static Reducer Make(const Request& request) {
    if (request.masked) {
      Reducer reducer = Assemble<Masked<Accumulator>, Finisher>(Main::kDType);
      // A comparison is masked only to stand for an empty group, so it need not read y.
      reducer.update = &PanelLoop<Masked<Accumulator>, Main, false>::Run;
      return reducer;
    }
    Reducer reducer = Assemble<Accumulator, Finisher>(Main::kDType);
    reducer.update = &PanelLoop<Accumulator, Main, kCompares>::Run;
    const bool direct =
        (... || (request.dtype == Others::kDType &&
                 (reducer.update = &PanelLoop<Accumulator, Others, kCompares>::Run)));
    if (direct) reducer.input = request.dtype;
    // Wider elements are slow enough to read that the usual three steps keep up.
    if constexpr (!kCompares && Main::kSize < 8) {
      if (reducer.input == Main::kDType) {
        reducer.fold_whole = &FoldWhole<Accumulator, Finisher, Main>;
      }
    }
    return reducer;
  }

  template <typename Accumulator, typename Finisher, typename ForPairs = Accumulator>
  static Reducer Compare(const Request& request) {
    if (!request.all_pairs) return Make<Accumulator, Finisher, true>(request);
    Reducer reducer =
        Assemble<ForPairs, Finisher>(Main::kSize == 8 ? Main::kDType : DType::kFloat64);
    reducer.update_pairs = &PairLoop<ForPairs>::Run;
    return reducer;
  }
};

// Whatever float32 holds, with a result that is no wider.
struct Narrow : Reading<FromFloat32, FromFloat16, FromBfloat16> {
  using Total = PlainTotal;
  using Squares = PlainSquares;
  using Moments = ShiftedMoments;
  using PairedCosine = Cosine<PlainTotal>;
};

struct Wide : Reading<FromFloat64> {
  using Total = CompensatedTotal;
  using Squares = ScaledSquares;
  using Moments = WelfordMoments;
  using PairedCosine = ScaledCosine;
};

using Signed = Reading<FromInt64, FromInt32>;
using Unsigned = Reading<FromUint64>;

// The ops on floats, and those that treat integers as floats.
template <typename F>
std::optional<Reducer> FloatReducer(const Request& request) {
  using Total = typename F::Total;
  using Sum = SumOf<Total, Element>;
  using Squares = SumOf<typename F::Squares, Element>;
  using Count = SumOf<PlainTotal, Nonzero>;
  using TheSum = TheTotal<DType::kFloat64>;
  using TheBest = TheExtreme<DType::kFloat64>;
  using Least = FloatOrder<false>;
  using Greatest = FloatOrder<true>;
  const FoldOp op = request.op;

  if (op == FoldOp(ReduceOp::kSum)) return F::template Make<Sum, TheSum>(request);
  if (op == FoldOp(ReduceOp::kMean)) return F::template Make<Sum, TheMean>(request);
  if (op == FoldOp(ReduceOp::kMin))
    return F::template Make<Extreme<Least, Element>, TheBest>(request);
  if (op == FoldOp(ReduceOp::kMax))
    return F::template Make<Extreme<Greatest, Element>, TheBest>(request);
  if (op == FoldOp(ReduceOp::kArgmin))
    return F::template Make<ExtremePlace<Least>, ThePlace>(request);
  if (op == FoldOp(ReduceOp::kArgmax))
    return F::template Make<ExtremePlace<Greatest>, ThePlace>(request);
  if (op == FoldOp(ReduceOp::kVar))
    return F::template Make<typename F::Moments, TheVariance>(request);
  if (op == FoldOp(ReduceOp::kStd))
    return F::template Make<typename F::Moments, TheDeviation>(request);
  if (op == FoldOp(ReduceOp::kL1))
    return F::template Make<SumOf<Total, Magnitude>, TheSum>(request);
  if (op == FoldOp(ReduceOp::kL2)) return F::template Make<Squares, TheRoot>(request);
  if (op == FoldOp(DivisorOp::kNorm)) return F::template Make<Squares, TheRootOrOne>(request);
  if (op == FoldOp(ReduceOp::kLinf))
    return F::template Make<Extreme<Greatest, Magnitude>, TheBest>(request);
  if (op == FoldOp(ReduceOp::kAny)) return F::template Make<Count, AnyCounted>(request);
  if (op == FoldOp(ReduceOp::kAll)) return F::template Make<Count, AllCounted>(request);
  if (op == FoldOp(ReduceOp::kCountNonzero)) return F::template Make<Count, TheCount>(request);
  // These spend their time on arithmetic, so one accumulator serves every dtype.
  if (op == FoldOp(ReduceOp::kProd)) return Wide::Make<FloatProduct, TheFloatProduct>(request);
  if (op == FoldOp(ReduceOp::kLogsumexp)) return Wide::Make<Exponentials, TheLogarithm>(request);
  if (op == FoldOp(DivisorOp::kPowerOfTwo))
    return Wide::Make<Extreme<Greatest, Magnitude>, TheScale>(request);
  if (op == FoldOp(ReduceOp::kBias))
    return Wide::Make<SumOf<CompensatedTotal, Element>, TheBias>(request);

  using Paired = typename F::PairedCosine;
  if (op == FoldOp(CompareOp::kDot)) return F::template Compare<Products<Total>, TheSum>(request);
  if (op == FoldOp(CompareOp::kCosineSimilarity)) {
    return F::template Compare<Paired, TheCosine, Cosine<Total>>(request);
  }
  if (op == FoldOp(CompareOp::kCosineDistance)) {
    return F::template Compare<Paired, TheCosineDistance, Cosine<Total>>(request);
  }
  if (op == FoldOp(CompareOp::kEuclidean)) {
    return F::template Compare<SumOf<typename F::Squares, Difference>, TheRoot>(request);
  }
  if (op == FoldOp(CompareOp::kManhattan))
    return F::template Compare<SumOf<Total, Distance>, TheSum>(request);
  if (op == FoldOp(CompareOp::kHamming)) {
    return F::template Compare<SumOf<PlainTotal, FloatsDiffer>, TheMean>(request);
  }
  if (op == FoldOp(CompareOp::kJaccard))
    return F::template Compare<Overlap<Total>, TheJaccardDistance>(request);
  return std::nullopt;
}

// The ops that are exact on integers.
template <typename F, bool kUnsigned>
std::optional<Reducer> IntegerReducer(const Request& request) {
  using Least = IntegerOrder<false, kUnsigned>;
  using Greatest = IntegerOrder<true, kUnsigned>;
  using TheSum = TheTotal<Least::kDType>;
  using TheBest = TheExtreme<Least::kDType>;
  const FoldOp op = request.op;

  if (op == FoldOp(ReduceOp::kSum))
    return F::template Make<SumOf<WrappingTotal, Element>, TheSum>(request);
  if (op == FoldOp(ReduceOp::kProd)) return F::template Make<WrappingProduct, TheSum>(request);
  if (op == FoldOp(ReduceOp::kMin))
    return F::template Make<Extreme<Least, Element>, TheBest>(request);
  if (op == FoldOp(ReduceOp::kMax))
    return F::template Make<Extreme<Greatest, Element>, TheBest>(request);
  if (op == FoldOp(ReduceOp::kArgmin))
    return F::template Make<ExtremePlace<Least>, ThePlace>(request);
  if (op == FoldOp(ReduceOp::kArgmax))
    return F::template Make<ExtremePlace<Greatest>, ThePlace>(request);
  if (op == FoldOp(CompareOp::kDot))
    return F::template Compare<Products<WrappingTotal>, TheSum>(request);
  if (op == FoldOp(CompareOp::kHamming)) {
    return F::template Compare<SumOf<PlainTotal, IntegersDiffer>, TheMean>(request);
  }
  return std::nullopt;
}

template <typename Accumulator, typename Finisher>
Reducer Condensing(DType input, void (*update)(State, const Panel&)) {
  Reducer reducer = Assemble<Accumulator, Finisher>(input);
  reducer.update = update;
  return reducer;
}

// The ops that can condense their rows. T is the type of `input`.
template <typename T>
std::optional<Reducer> SmallIntegerReducer(FoldOp op, DType input) {
  using Sum = SumOf<WrappingTotal, Element>;
  using TheBest = TheExtreme<DType::kInt64>;
  using Least = Extreme<IntegerOrder<false, false>, Element>;
  using Greatest = Extreme<IntegerOrder<true, false>, Element>;
  constexpr auto kSum = &UpdateSmall<CondenseSum, T>;
  constexpr auto kCount = &UpdateSmall<CondenseCount, std::make_unsigned_t<T>>;
  constexpr auto kMagnitudes =
      std::is_signed_v<T> ? &UpdateSmall<CondenseMagnitudes, std::make_signed_t<T>> : kSum;

  if (op == FoldOp(ReduceOp::kSum)) return Condensing<Sum, TheTotal<DType::kInt64>>(input, kSum);
  if (op == FoldOp(ReduceOp::kMean)) return Condensing<ExactSum, TheMean>(input, kSum);
  if (op == FoldOp(ReduceOp::kMin))
    return Condensing<Least, TheBest>(input, &UpdateSmall<CondenseMin, T, Least>);
  if (op == FoldOp(ReduceOp::kMax)) {
    return Condensing<Greatest, TheBest>(input, &UpdateSmall<CondenseMax, T, Greatest>);
  }
  if (op == FoldOp(ReduceOp::kVar))
    return Condensing<ExactMoments, TheVariance>(input, &UpdateSmallMoments<T>);
  if (op == FoldOp(ReduceOp::kStd))
    return Condensing<ExactMoments, TheDeviation>(input, &UpdateSmallMoments<T>);
  if (op == FoldOp(ReduceOp::kL1))
    return Condensing<ExactSum, TheTotal<DType::kFloat64>>(input, kMagnitudes);
  if (op == FoldOp(ReduceOp::kL2))
    return Condensing<ExactSum, TheRoot>(input, &UpdateSmall<CondenseSquares, T>);
  if (op == FoldOp(ReduceOp::kAny)) return Condensing<ExactSum, AnyCounted>(input, kCount);
  if (op == FoldOp(ReduceOp::kAll)) return Condensing<ExactSum, AllCounted>(input, kCount);
  if (op == FoldOp(ReduceOp::kCountNonzero)) return Condensing<ExactSum, TheCount>(input, kCount);
  return std::nullopt;
}

bool IsAnyOf(FoldOp op, std::initializer_list<FoldOp> ops) {
  return std::find(ops.begin(), ops.end(), op) != ops.end();
}

// For bool and the integers of 8 and 16 bits, where an op has a quicker way than the general one.
std::optional<Reducer> SmallReducer(const Request& request) {
  // Below this, condensing saves less than it costs.
  constexpr Index kFewestCondensed = 16;
  const FoldOp op = request.op;
  const bool may_overflow = request.group_size >= kLargestExactGroup &&
                            IsAnyOf(op, {ReduceOp::kVar, ReduceOp::kStd, ReduceOp::kL2});
  if (!request.masked && request.group_size >= kFewestCondensed && !may_overflow) {
    const DType dtype = request.dtype;
    const std::optional<Reducer> reducer =
        dtype == DType::kInt8     ? SmallIntegerReducer<std::int8_t>(op, dtype)
        : dtype == DType::kInt16  ? SmallIntegerReducer<std::int16_t>(op, dtype)
        : dtype == DType::kUint16 ? SmallIntegerReducer<std::uint16_t>(op, dtype)
                                  : SmallIntegerReducer<std::uint8_t>(op, DType::kUint8);
    if (reducer) return reducer;
  }
  // As float32 they are still exact, and so are plain sums of them.
  if (!IsAnyOf(op, {ReduceOp::kMean, ReduceOp::kL1, ReduceOp::kLinf, ReduceOp::kArgmin,
                    ReduceOp::kArgmax, CompareOp::kManhattan, CompareOp::kJaccard,
                    CompareOp::kHamming})) {
    return std::nullopt;
  }
  return FloatReducer<Narrow>(request);
}

}  // namespace

std::optional<Reducer> ChooseReducer(const ReducerRequest& request) {
  const DType dtype = request.dtype;
  std::optional<Reducer> reducer;
  if (!IsFloat(dtype) && ElementSize(dtype) <= 2) reducer = SmallReducer(request);
  if (!reducer && !IsFloat(dtype)) {
    // Values that int64 holds need unsigned lanes only where the result wraps.
    const bool is_unsigned =
        KindOf(dtype) == DTypeKind::kUnsigned &&
        (dtype == DType::kUint64 ||
         IsAnyOf(request.op, {ReduceOp::kSum, ReduceOp::kProd, CompareOp::kDot}));
    reducer = is_unsigned ? IntegerReducer<Unsigned, true>(request)
                          : IntegerReducer<Signed, false>(request);
  }
  if (reducer) return reducer;
  // Normalize asks for float64, but only to divide narrow elements by it.
  const bool narrow = Holds(DType::kFloat32, dtype) &&
                      (request.result != DType::kFloat64 || request.op == FoldOp(DivisorOp::kNorm));
  return narrow ? FloatReducer<Narrow>(request) : FloatReducer<Wide>(request);
}

}  // namespace reaxis::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace reaxis {
namespace {

HWY_EXPORT(ChooseReducer);

FinishOptions OptionsFor(const ReducerRequest& request) {
  FinishOptions options{.ddof = request.ddof};
  WithNumber(request.dtype, [&]<typename Number>(Number) {
    if constexpr (std::is_floating_point_v<typename Number::Carrier>) {
      options.empty = std::bit_cast<std::uint64_t>(std::numeric_limits<double>::quiet_NaN());
      options.fraction_bits = Number::kFractionBits;
      options.lowest_exponent = Number::kLowestExponent;
    } else {
      const double beyond = std::numeric_limits<double>::infinity();
      const bool is_max = request.op == FoldOp(ReduceOp::kMax);
      const bool is_false = is_max && request.dtype == DType::kBool;
      options.empty = is_false ? 0 : Number::Widen(Number::Narrow(is_max ? -beyond : beyond));
    }
  });
  if (request.op == FoldOp(ReduceOp::kLinf)) options.empty = 0;
  return options;
}

}  // namespace

Reducer FindReducer(const ReducerRequest& request) {
  std::optional<Reducer> reducer = HWY_DYNAMIC_DISPATCH(ChooseReducer)(request);
  REAXIS_CHECK(reducer.has_value());
  reducer->options = OptionsFor(request);
  return *reducer;
}

}  // namespace reaxis
#endif
