#include "core/ops/step.h"

#include <algorithm>

#include "core/ops/step_table.h"

namespace reaxis {
namespace {

const StepDefinition& Defined(std::string_view name) {
  const StepDefinition* definition = FindStepDefinition(name);
  REAXIS_CHECK(definition != nullptr);
  return *definition;
}

bool IsEmpty(const Argument& argument) {
  return std::visit(
      [](const auto& value) {
        if constexpr (requires { value.empty(); }) return value.empty();
        return false;
      },
      argument);
}

}  // namespace

Step::Step(const StepDefinition& definition)
    : definition_(&definition), name_(definition.name), arguments_(definition.parameters.size()) {}

Step::Step(std::string_view name,
           std::initializer_list<std::pair<std::string_view, Argument>> arguments)
    : Step(Defined(name)) {
  for (const auto& [parameter, argument] : arguments) Set(parameter, argument);
}

std::size_t Step::Position(std::string_view parameter) const {
  const auto found = std::ranges::find(definition_->parameters, parameter, &Parameter::name);
  REAXIS_CHECK(found != definition_->parameters.end());
  return found - definition_->parameters.begin();
}

void Step::Set(std::string_view parameter, Argument argument) {
  const std::size_t position = Position(parameter);
  const Parameter::Passing passing = definition_->parameters[position].passing;
  // No axes are not the same as the default of all axes.
  const bool keeps_empty =
      passing == Parameter::Passing::kRequired ||
      (passing != Parameter::Passing::kSpread && std::holds_alternative<Indices>(argument));
  arguments_[position] = !keeps_empty && IsEmpty(argument) ? Argument() : std::move(argument);
}

bool Step::Has(std::string_view parameter) const {
  return !std::holds_alternative<std::monostate>(arguments_[Position(parameter)]);
}

const Argument& Step::operator[](std::string_view parameter) const {
  const std::size_t position = Position(parameter);
  const Argument& given = arguments_[position];
  return std::holds_alternative<std::monostate>(given) ? definition_->parameters[position].fallback
                                                       : given;
}

bool Step::operator==(const Step& other) const {
  return definition_ == other.definition_ &&
         std::ranges::all_of(definition_->parameters, [&](const Parameter& parameter) {
           return (*this)[parameter.name] == other[parameter.name];
         });
}

std::vector<const Step*> AllSteps(const Chain& chain) {
  std::vector<const Step*> steps;
  for (const Statement& statement : chain.statements) {
    for (const Step& step : statement.steps) steps.push_back(&step);
  }
  return steps;
}

}  // namespace reaxis
