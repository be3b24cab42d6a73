#include "core/ops/calls.h"

#include <algorithm>

#include "core/ops/arguments.h"
#include "core/ops/reductions.h"
#include "core/ops/step_error.h"

namespace reaxis {
namespace {

using enum Term::Kind;

// NumPy's sum(axis) and quantile(q, axis).
absl::StatusOr<Step> BindReduction(std::string_view name, std::span<const Term> terms, Place end) {
  std::vector<Term> arguments = {{.text = std::string(name)}};
  arguments.insert(arguments.end(), terms.begin(), terms.end());
  const bool has_positional = !terms.empty() && !terms[0].Is(kKeyword);
  if (has_positional && name == "quantile") {
    arguments.erase(arguments.begin() + 1);
    arguments.push_back(
        {.kind = kKeyword, .place = terms[0].place, .text = "q", .items = {terms[0]}});
  } else if (has_positional && (name == "min" || name == "max") && !terms[0].IsNone() &&
             !terms[0].Is(kList) &&
             (!IsArithmetic(terms[0]) ||
              Literal(terms[0]).value_or(Number()).kind == Number::Kind::kReal)) {
    return InvalidAt(terms[0], name, " folds axes, as in NumPy; ", name, "imum takes two operands");
  }
  return BindArguments(*FindStepDefinition("reduce"), arguments, end);
}

}  // namespace

absl::StatusOr<std::string_view> FindCallable(std::string_view kind, std::string_view name) {
  static const auto* const names = [] {
    auto* all = new std::vector<std::string_view>;
    for (const StepDefinition& definition : AllStepDefinitions()) all->push_back(definition.name);
    for (const auto& more : {FunctionNames(), ReductionNames()}) {
      all->insert(all->end(), more.begin(), more.end());
    }
    return all;
  }();
  const auto found = std::ranges::find(*names, name);
  if (found != names->end()) return *found;
  return Invalid(UnknownName(kind, name, *names));
}

absl::StatusOr<Step> BindStep(std::string_view name, std::span<const Term> terms, Place end) {
  if (const StepDefinition* definition = FindStepDefinition(name)) {
    return BindArguments(*definition, terms, end);
  }
  if (FindFunction(name) == nullptr) return BindReduction(name, terms, end);
  Term call{.kind = kCall, .text = std::string(name), .items = {{.text = "x"}}};
  for (const Term& term : terms) call.items.push_back(term);
  REAXIS_ASSIGN_OR_RETURN(Step step, BindArguments(*FindStepDefinition("map"), {&call, 1}, end));
  step.set_name(name);
  return step;
}

absl::StatusOr<std::vector<const Term*>> BindFunction(const Function& function, const Term& call) {
  const std::vector<std::string_view>& names = function.parameters;
  std::vector<const Term*> bound(names.size());
  for (std::size_t i = 0; i < call.items.size(); ++i) {
    const Term& item = call.items[i];
    std::size_t position = i;
    if (item.Is(kKeyword)) {
      // NumPy's clip also calls its bounds a_min and a_max.
      const std::string_view keyword =
          std::string_view(item.text).substr(item.text.starts_with("a_") ? 2 : 0);
      position = std::ranges::find(names, keyword) - names.begin();
      if (position == names.size()) {
        return InvalidAt(item, UnknownArgument(function.name, item.text, names));
      }
    } else if (position >= names.size()) {
      return InvalidAt(item, "unexpected argument ", Brief(item), "; ", function.name, " takes ",
                       names.size(), names.size() == 1 ? " argument" : " arguments",
                       ", the tensor among them");
    }
    if (bound[position] != nullptr) return InvalidAt(item, names[position], " is given twice");
    bound[position] = item.Is(kKeyword) ? &item.items[0] : &item;
  }
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (bound[i] != nullptr && bound[i]->IsNone()) bound[i] = nullptr;
    if (bound[i] != nullptr || i + function.optional_count >= names.size()) continue;
    return InvalidAt(call, "the argument ", names[i], " of ", function.name, " is missing");
  }
  return bound;
}

absl::Status CheckCalls(const Term& expression) {
  if (expression.Is(kCall)) {
    REAXIS_RETURN_IF_ERROR(
        At(expression.place, FindCallable("function", expression.text).status()));
    if (const Function* function = FindFunction(expression.text)) {
      REAXIS_RETURN_IF_ERROR(BindFunction(*function, expression).status());
    }
  }
  for (const Term& item : expression.items) REAXIS_RETURN_IF_ERROR(CheckCalls(item));
  return absl::OkStatus();
}

}  // namespace reaxis
