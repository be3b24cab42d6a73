#include "core/ops/names.h"

#include <algorithm>
#include <set>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "core/ops/step_table.h"

namespace reaxis {
namespace {

using NameVisitor = absl::FunctionRef<void(std::string_view)>;

void VisitMentions(const Term& term, NameVisitor visit) {
  if (term.Is(Term::Kind::kTensor)) visit(term.text);
  for (const Term& item : term.items) VisitMentions(item, visit);
}

void VisitMentions(const Argument& argument, Parameter::Type type, NameVisitor visit) {
  using Type = Parameter::Type;
  if (const auto* term = std::get_if<Term>(&argument)) {
    VisitMentions(*term, visit);
  } else if (const auto* text = std::get_if<std::string>(&argument)) {
    if (type != Type::kText && type != Type::kWord) visit(*text);
  } else if (const auto* names = std::get_if<std::vector<std::string>>(&argument)) {
    if (type == Type::kTensors) std::ranges::for_each(*names, visit);
  }
}

void VisitMentions(const Statement& statement, NameVisitor visit) {
  for (const Term& source : statement.sources) visit(source.text);
  for (const Step& step : statement.steps) {
    for (const Parameter& parameter : step.definition().parameters) {
      VisitMentions(step[parameter.name], parameter.type, visit);
    }
  }
}

std::vector<std::string> ResultNames(const Step& step) {
  const std::string_view name = step.definition().name;
  if (name == "topk") return {"values", "indices"};
  if (name == "nms") return {"indices", "count"};
  if (name == "reduce") return step.Get<std::vector<std::string>>("op");
  if (name != "split") return {""};
  const Index parts = step.Find<Index>("parts").value_or(std::ssize(step.Get<Indices>("sizes")));
  std::vector<std::string> names;
  for (Index i = 0; i < std::min(parts, Index{kMaxInputs}); ++i) names.push_back(Cat("part", i));
  return names;
}

}  // namespace

bool Reads(const Chain& chain, std::string_view name) {
  bool found = false;
  for (const Statement& statement : chain.statements) {
    VisitMentions(statement, [&](std::string_view mentioned) { found |= mentioned == name; });
  }
  return found;
}

std::vector<TensorName> InputNames(const Chain& chain) {
  std::vector<TensorName> names;
  std::set<std::string_view> known = {kSelfName};
  const auto note = [&](std::string_view name) {
    if (known.insert(name).second) names.emplace_back(name);
  };
  for (const Statement& statement : chain.statements) {
    if (statement.sources.empty()) note(kFirstInputName);
    VisitMentions(statement, note);
    for (const Term& name : statement.names) known.insert(name.text);
  }
  return names;
}

std::vector<std::string> OutputNames(const Chain& chain) {
  const Statement& last = chain.statements.back();
  std::vector<std::string> names;
  if (last.names.empty() && !last.steps.empty()) {
    names = ResultNames(last.steps.back());
  } else {
    for (const Term& name : last.names.empty() ? last.sources : last.names) {
      names.push_back(name.text);
    }
    if (names.empty()) names.emplace_back();
  }
  if (names.size() == 1) names[0] = "result";
  return names;
}

}  // namespace reaxis
