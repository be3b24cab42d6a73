// The reducers of the comparisons, of paired elements and of all pairs.
#include "core/base/status.h"
#include "core/kernels/fold/families.h"
#include "core/tensor/dtype.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/kernels/fold/comparisons.cc"
#include "hwy/foreach_target.h"
// These come after foreach_target.h, which includes this file once for each target.
#include "core/kernels/fold/assembly-inl.h"
#include "core/kernels/fold/pair_loops-inl.h"
#include "core/kernels/fold/sums-inl.h"

HWY_BEFORE_NAMESPACE();
namespace reaxis::folding::HWY_NAMESPACE {
namespace {

using enum CompareOp;

// A comparison is masked only to stand for an empty group, so there is nothing to read.
template <typename A>
void UpdateWithNothing(const State& state, const UpdateCall& call) {
  const FoldRows& rows = call.rows;
  if (rows.starts) Start<A>(state, (rows.batches - 1) * rows.batch_lanes + rows.width);
}

template <typename Loaders, typename A, typename Finisher, typename ForPairs = A>
Reducer Compare(const ReducerRequest& request) {
  constexpr DType kMain = Loaders::kMainDType;
  if (request.masked) {
    Reducer reducer = Assemble<Masked<A>, Finisher>(kMain);
    reducer.update = &UpdateWithNothing<Masked<A>>;
    return reducer;
  }
  if (!request.all_pairs) return Loaders::template For<A, Finisher, true>(request.dtype);
  Reducer reducer = Assemble<ForPairs, Finisher>(kMain == DType::kInt64 ? kMain : DType::kFloat64);
  reducer.update_pairs = &PairLoop<ForPairs>::Run;
  return reducer;
}

template <typename Loaders, typename Total, typename Squares, typename PairedCosine>
Reducer OfFloats(CompareOp op, const ReducerRequest& request) {
  switch (op) {
    case kDot:
      return Compare<Loaders, Products<Total>, TheTotal>(request);
    case kCosineSimilarity:
      return Compare<Loaders, PairedCosine, TheCosine, Cosine<Total>>(request);
    case kCosineDistance:
      return Compare<Loaders, PairedCosine, TheCosineDistance, Cosine<Total>>(request);
    case kEuclidean:
      return Compare<Loaders, SumOf<Squares, Difference>, TheRoot>(request);
    case kManhattan:
      return Compare<Loaders, SumOf<Total, Distance>, TheTotal>(request);
    case kHamming:
      return Compare<Loaders, SumOf<PlainTotal, FloatsDiffer>, TheMean>(request);
    case kJaccard:
      return Compare<Loaders, Overlap<Total>, TheJaccardDistance>(request);
    case kBitHamming:
      break;
  }
  REAXIS_CHECK(false);
  return {};
}

// dot and hamming, which are exact in 64-bit integers.
Reducer OfIntegers(CompareOp op, const ReducerRequest& request) {
  using Loaders = Reading<FromInt64, Int32AsBits>;
  Reducer reducer = op == kDot
                        ? Compare<Loaders, Products<WrappingTotal>, TheInteger>(request)
                        : Compare<Loaders, SumOf<PlainTotal, IntegersDiffer>, TheMean>(request);
  if (KindOf(request.dtype) == DTypeKind::kUnsigned) {
    reducer.input = DType::kUint64;
    if (op == kDot) reducer.output = DType::kUint64;
  }
  return reducer;
}

}  // namespace

Reducer MakeComparisonReducer(const ReducerRequest& request, bool narrow) {
  const CompareOp op = std::get<CompareOp>(request.op);
  if (!IsFloat(request.dtype) && (op == kDot || (op == kHamming && !narrow))) {
    return OfIntegers(op, request);
  }
  return narrow ? OfFloats<ReadingNarrowFloats, PlainTotal, UnscaledSquares<PlainTotal>,
                           Cosine<PlainTotal>>(op, request)
                : OfFloats<Reading<FromFloat64>, CompensatedTotal, ScaledSquares, ScaledCosine>(
                      op, request);
}

}  // namespace reaxis::folding::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace reaxis::folding {

HWY_EXPORT(MakeComparisonReducer);

Reducer ComparisonReducer(const ReducerRequest& request, bool narrow) {
  return HWY_DYNAMIC_DISPATCH(MakeComparisonReducer)(request, narrow);
}

}  // namespace reaxis::folding
#endif
