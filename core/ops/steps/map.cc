// The step that computes an expression.
#include "core/ops/calls.h"
#include "core/ops/lowering.h"

namespace reaxis {
namespace {

absl::Status CheckMap(const Step& step) { return CheckCalls(step.Get<Term>("expression")); }

absl::StatusOr<Results> LowerMap(const Step& step, Lowering& lowering) {
  return lowering.TensorArgument(step, "expression");
}

}  // namespace

std::vector<StepDefinition> MapSteps() {
  return {{"map",
           "Computes an expression of x and other tensors, as NumPy would",
           {{"expression", Parameter::Type::kExpression, Parameter::Passing::kRequired}},
           LowerMap,
           CheckMap}};
}

}  // namespace reaxis
