// The reducers that add or multiply in float64.
#include "core/base/status.h"
#include "core/kernels/fold/families.h"
#include "core/tensor/dtype.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/kernels/fold/sums.cc"
#include "hwy/foreach_target.h"
// These come after foreach_target.h, which includes this file once for each target.
#include "core/kernels/fold/assembly-inl.h"
#include "core/kernels/fold/sums-inl.h"

HWY_BEFORE_NAMESPACE();
namespace reaxis::folding::HWY_NAMESPACE {
namespace {

using enum ReduceOp;
using Float64 = Reading<FromFloat64>;

// Whatever float32 holds, with a result that is no wider.
struct Narrow : ReadingNarrowFloats {
  using Total = PlainTotal;
  using Squares = UnscaledSquares<PlainTotal>;
  using Moments = ShiftedMoments;
  using ForMoments = ReadingNarrowFloats;
};

struct Wide : Float64 {
  using Total = CompensatedTotal;
  using Squares = ScaledSquares;
  using Moments = WelfordMoments;
  using ForMoments = Reading<FromFloat64, FromInt32>;
};

template <typename P>
Reducer WithPrecision(const ReducerRequest& request) {
  using Sum = SumOf<typename P::Total, Element>;
  using Squares = SumOf<typename P::Squares, Element>;
  using Moments = typename P::Moments;
  if (request.op == FoldOp(DivisorOp::kNorm)) {
    return P::template For<Squares, TheRootOrOne>(request.dtype);
  }
  switch (std::get<ReduceOp>(request.op)) {
    case kSum:
      return P::template Make<Sum, TheTotal>(request);
    case kMean:
      return P::template Make<Sum, TheMean>(request);
    case kL1:
      return P::template Make<SumOf<typename P::Total, Magnitude>, TheTotal>(request);
    case kL2:
      return P::template Make<Squares, TheRoot>(request);
    case kVar:
      return P::ForMoments::template Make<Moments, TheVariance>(request);
    case kStd:
      return P::ForMoments::template Make<Moments, TheDeviation>(request);
    // These two spend their time on arithmetic, so one accumulator serves every dtype.
    case kProd:
      return Float64::Make<FloatProduct, TheFloatProduct>(request);
    case kBias:
      return Float64::Make<SumOf<CompensatedTotal, Element>, TheBias>(request);
    default:
      REAXIS_CHECK(false);
      return {};
  }
}

}  // namespace

Reducer MakeFloatReducer(const ReducerRequest& request, bool narrow) {
  if (request.op == FoldOp(kL2) && request.dtype == DType::kInt32 && !request.masked) {
    using Squares = SumOf<UnscaledSquares<CompensatedTotal>, Element>;
    return Reading<FromInt32>::For<Squares, TheRoot>(request.dtype);
  }
  return narrow ? WithPrecision<Narrow>(request) : WithPrecision<Wide>(request);
}

}  // namespace reaxis::folding::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace reaxis::folding {

HWY_EXPORT(MakeFloatReducer);

Reducer FloatReducer(const ReducerRequest& request, bool narrow) {
  return HWY_DYNAMIC_DISPATCH(MakeFloatReducer)(request, narrow);
}

}  // namespace reaxis::folding
#endif
