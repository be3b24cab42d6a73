// Chooses the family of kernels for a reduction, and the precision that it needs.
#include "core/kernels/fold/reducer.h"

#include <bit>
#include <limits>
#include <type_traits>

#include "core/kernels/fold/families.h"
#include "core/tensor/dtype.h"
#include "core/tensor/numbers.h"

namespace reaxis {
namespace {

using enum ReduceOp;

bool IsSmallInteger(DType dtype) { return !IsFloat(dtype) && ElementSize(dtype) <= 2; }

bool HasNarrowResult(const ReducerRequest& request) {
  return Holds(DType::kFloat32, request.dtype) && request.result != DType::kFloat64;
}

Reducer ReducerFor(ReduceOp op, const ReducerRequest& request) {
  switch (op) {
    case kMin:
    case kMax:
    case kArgmin:
    case kArgmax:
    case kLinf:
      return folding::ExtremeReducer(request);
    case kAny:
    case kAll:
    case kCountNonzero:
      return folding::CountReducer(request);
    case kLogsumexp:
      return folding::LogsumexpReducer(request, HasNarrowResult(request));
    case kSum:
    case kMean:
    case kProd:
    case kVar:
    case kStd:
    case kL1:
    case kL2:
    case kBias:
      break;
  }
  if (!IsFloat(request.dtype)) {
    if (const std::optional<Reducer> exact = folding::IntegerReducer(request)) return *exact;
  }
  // A plain sum of small integers is exact, whatever the result's dtype.
  const bool is_exact = IsSmallInteger(request.dtype) && (op == kMean || op == kL1);
  return folding::FloatReducer(request, is_exact || HasNarrowResult(request));
}

Reducer ReducerFor(CompareOp op, const ReducerRequest& request) {
  const bool is_exact =
      IsSmallInteger(request.dtype) &&
      (op == CompareOp::kManhattan || op == CompareOp::kJaccard || op == CompareOp::kHamming);
  return folding::ComparisonReducer(request, is_exact || HasNarrowResult(request));
}

Reducer ReducerFor(DivisorOp op, const ReducerRequest& request) {
  if (op == DivisorOp::kPowerOfTwo) return folding::ExtremeReducer(request);
  // The norm is a float64, but only so that the elements can be divided by it.
  return folding::FloatReducer(request, Holds(DType::kFloat32, request.dtype));
}

void SetOptions(const ReducerRequest& request, FoldOptions& options) {
  options.ddof = request.ddof;
  WithNumber(request.dtype, [&]<typename Number>(Number) {
    if constexpr (std::is_floating_point_v<typename Number::Carrier>) {
      options.empty = std::bit_cast<std::uint64_t>(std::numeric_limits<double>::quiet_NaN());
      options.fraction_bits = Number::kFractionBits;
      options.lowest_exponent = Number::kLowestExponent;
    } else {
      const double beyond = std::numeric_limits<double>::infinity();
      const bool is_max = request.op == FoldOp(kMax);
      const bool is_false = is_max && request.dtype == DType::kBool;
      options.empty = is_false ? 0 : Number::Widen(Number::Narrow(is_max ? -beyond : beyond));
    }
  });
  if (request.op == FoldOp(kLinf)) options.empty = 0;
}

}  // namespace

Reducer FindReducer(const ReducerRequest& request) {
  Reducer reducer = std::visit([&](auto op) { return ReducerFor(op, request); }, request.op);
  SetOptions(request, reducer.options);
  return reducer;
}

}  // namespace reaxis
