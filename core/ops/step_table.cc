#include "core/ops/step_table.h"

#include <algorithm>

namespace reaxis {

// Each file in core/ops/steps gives its rows through one of these.
std::vector<StepDefinition> LayoutSteps();
std::vector<StepDefinition> PatternSteps();
std::vector<StepDefinition> JoinSteps();
std::vector<StepDefinition> SplitSteps();
std::vector<StepDefinition> BorderSteps();
std::vector<StepDefinition> TakeSteps();
std::vector<StepDefinition> ValueSteps();
std::vector<StepDefinition> MapSteps();
std::vector<StepDefinition> SoftmaxSteps();
std::vector<StepDefinition> BitSteps();
std::vector<StepDefinition> ReduceSteps();
std::vector<StepDefinition> CompareSteps();
std::vector<StepDefinition> OrderSteps();
std::vector<StepDefinition> ImageSteps();

std::span<const StepDefinition> AllStepDefinitions() {
  static const auto* const table = [] {
    auto* rows = new std::vector<StepDefinition>;
    for (const auto family : {
             LayoutSteps,  //
             PatternSteps,
             JoinSteps,
             SplitSteps,
             BorderSteps,
             TakeSteps,
             ValueSteps,
             MapSteps,
             SoftmaxSteps,
             BitSteps,
             ReduceSteps,
             CompareSteps,
             OrderSteps,
             ImageSteps,
         }) {
      for (StepDefinition& row : family()) rows->push_back(std::move(row));
    }
    return rows;
  }();
  return *table;
}

const StepDefinition* FindStepDefinition(std::string_view name) {
  const std::span<const StepDefinition> table = AllStepDefinitions();
  const auto found = std::ranges::find(table, name, &StepDefinition::name);
  return found == table.end() ? nullptr : &*found;
}

Parameter FlagParameter(std::string_view name, bool fallback) {
  return {name, Parameter::Type::kFlag, Parameter::Passing::kKeyword, fallback};
}

Parameter AxesParameter(Parameter::Passing passing) {
  return {.name = "axes",
          .type = Parameter::Type::kIntegers,
          .passing = passing,
          .alias = "axis",
          .takes_axis_names = true};
}

Parameter AxisParameter(Argument fallback) {
  return {.name = "axis",
          .passing = Parameter::Passing::kOptional,
          .fallback = std::move(fallback),
          .printing = Parameter::Printing::kAlways,
          .refuses_none = true,
          .takes_axis_names = true};
}

Parameter WithAxisNames(Parameter parameter) {
  parameter.takes_axis_names = true;
  return parameter;
}

Parameter SizesParameter() { return {"sizes", Parameter::Type::kAxisSizes}; }

}  // namespace reaxis
