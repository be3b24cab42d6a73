// The layout steps that a pattern describes.
#include "core/ops/lowering.h"
#include "core/ops/pattern.h"

namespace reaxis {
namespace {

template <PatternKind kKind>
absl::StatusOr<Results> LowerPattern(const Step& step, Lowering& lowering) {
  const Value& x = lowering.x();
  REAXIS_ASSIGN_OR_RETURN(const BoundPattern bound,
                          BindPattern(kKind, step.Get<std::string>("pattern"),
                                      step.Get<std::vector<AxisSize>>("sizes"), x.spec()));
  return x.Reshaped(bound.split)
      .Transposed(bound.order)
      .Reshaped(bound.spread)
      .Stretched(bound.repeated)
      .Reshaped(bound.result);
}

}  // namespace

std::vector<StepDefinition> PatternSteps() {
  const std::vector<Parameter> parameters = {
      {"pattern", Parameter::Type::kText, Parameter::Passing::kRequired}, SizesParameter()};
  return {
      {"rearrange", "Reorders, splits and merges axes by a pattern", parameters,
       LowerPattern<PatternKind::kRearrange>},
      {"repeat", "Adds axes by a pattern", parameters, LowerPattern<PatternKind::kRepeat>},
  };
}

}  // namespace reaxis
