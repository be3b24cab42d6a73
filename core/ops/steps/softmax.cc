// The steps that turn scores into probabilities.
#include "core/ops/checks.h"
#include "core/ops/lowering.h"
#include "core/ops/operand.h"
#include "core/tensor/dtype.h"

namespace reaxis {
namespace {

using enum ElementOp;

template <bool kLogarithm>
absl::StatusOr<Results> LowerSoftmax(const Step& step, Lowering& lowering) {
  const Value& entering = lowering.x();
  REAXIS_RETURN_IF_ERROR(CheckReal(entering.dtype()));
  REAXIS_ASSIGN_OR_RETURN(const Index axis, CheckAxis(step.Get<Index>("axis"), entering.shape()));
  const DType dtype = IsFloat(entering.dtype()) ? entering.dtype() : DType::kFloat64;
  if (ElementCount(entering.shape()) == 0) return entering.Converted(dtype);
  const DType working = WorkingType(dtype);
  REAXIS_RETURN_IF_ERROR(CheckSize(entering.shape(), ElementSize(working)));
  const auto fold = [&](ReduceOp op, const Value& value) {
    return AddFold({.results = {{op, working}}, .axes = {axis}}, {value}, /*keepdims=*/true);
  };

  // With the greatest score taken off, no exponential overflows and their sum is at least 1.
  const Value x = entering.Converted(working);
  REAXIS_ASSIGN_OR_RETURN(const auto greatest, fold(ReduceOp::kMax, x));
  const Value shifted = Apply(kSubtract, working, {x, greatest[0]});
  const Value weights = Apply(kExp, working, {shifted});
  REAXIS_ASSIGN_OR_RETURN(const auto total, fold(ReduceOp::kSum, weights));
  if (kLogarithm) {
    const Value offset = Apply(kLog, working, {total[0]});
    return Apply(kSubtract, working, {shifted, offset}).Converted(dtype);
  }
  const Value one = Scalar(x.graph(), working, Number::Integer(1));
  const Value factor = Apply(kDivide, working, {one, total[0]});
  return Apply(kMultiply, working, {weights, factor}).Converted(dtype);
}

}  // namespace

std::vector<StepDefinition> SoftmaxSteps() {
  return {
      {"softmax", "Turns scores into probabilities", {AxisParameter(-1)}, LowerSoftmax<false>},
      {"log_softmax", "The logarithm of softmax", {AxisParameter(-1)}, LowerSoftmax<true>},
  };
}

}  // namespace reaxis
