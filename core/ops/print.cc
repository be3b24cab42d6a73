#include <algorithm>
#include <vector>

#include "core/ops/chain_text.h"
#include "core/ops/functions.h"
#include "core/ops/step_table.h"
#include "core/tensor/dtype.h"

namespace reaxis {
namespace {

using Type = Parameter::Type;
using Passing = Parameter::Passing;

std::string SliceText(const SliceItem& item) {
  if (const auto* index = std::get_if<Index>(&item)) return Cat(*index);
  if (const auto* mark = std::get_if<SliceMark>(&item)) {
    return *mark == SliceMark::kEllipsis ? "..." : "None";
  }
  const auto bound = [](std::optional<Index> index) { return index ? Cat(*index) : ""; };
  const auto& range = std::get<SliceRange>(item);
  return Cat(bound(range.start), ":", bound(range.stop), range.step ? ":" : "", bound(range.step));
}

// Writes the value of one argument.
struct ValueWriter {
  std::string operator()(std::monostate) const { return "None"; }
  std::string operator()(bool flag) const { return flag ? "true" : "false"; }
  std::string operator()(double real) const { return RealText(real); }

  std::string operator()(const std::string& text) const {
    if (parameter.type == Type::kText) return Quote(text);
    return parameter.type == Type::kWord || parameter.type == Type::kWords ? text
                                                                           : TensorText(text);
  }

  std::string operator()(const Indices& integers) const {
    if (spread()) return Joined(integers, ",");
    const bool alone = bare && parameter.type == Type::kIntegers && integers.size() == 1;
    return alone ? Cat(integers[0]) : FormatList(integers);
  }

  std::string operator()(const SliceItem& item) const { return SliceText(item); }
  std::string operator()(const PadWidth& width) const {
    return Cat("[", width.before, ",", width.after, "]");
  }

  std::string operator()(const AxisSize& size) const {
    const auto named = [&](const Parameter& each) {
      return each.name == size.name || each.alias == size.name;
    };
    const bool plain = IsPlainName(size.name) && std::ranges::none_of(siblings, named);
    return Cat(plain ? size.name : Quote(size.name), "=", size.size);
  }

  template <typename Item>
  std::string operator()(const std::vector<Item>& items) const {
    if (spread()) return Joined(items, ", ", *this);
    const bool alone =
        items.size() == 1 && (parameter.type == Type::kReals || parameter.type == Type::kWords);
    return alone ? (*this)(items[0]) : Cat("[", Joined(items, ",", *this), "]");
  }

  std::string operator()(const Term& term) const {
    const bool several = term.items.size() > 1 || parameter.type == Type::kSliceItems ||
                         parameter.type == Type::kAxisSizes;
    return spread() && term.Is(Term::Kind::kList) && several ? Joined(term.items, ", ")
                                                             : ToText(term);
  }

  std::string operator()(const auto& other) const { return Cat(other); }

  bool spread() const {
    return parameter.passing == Passing::kSpread || parameter.type == Type::kAxisSizes;
  }

  const Parameter& parameter;
  std::span<const Parameter> siblings;
  bool bare = false;  // Whether it is written without a keyword.
};

bool HasLists(const Step& step) {
  return std::ranges::any_of(step.definition().parameters, [&](const Parameter& parameter) {
    const auto* reals = std::get_if<std::vector<double>>(&step[parameter.name]);
    return reals != nullptr && reals->size() > 1;
  });
}

bool IsShown(const Step& step, const Parameter& parameter) {
  const Argument& argument = step[parameter.name];
  if (std::holds_alternative<std::monostate>(argument)) return false;
  return argument != parameter.fallback || parameter.printing == Parameter::Printing::kAlways ||
         (parameter.printing == Parameter::Printing::kBesideLists && HasLists(step));
}

bool IsBare(const Parameter& parameter) {
  return parameter.printing == Parameter::Printing::kUsual &&
         (parameter.passing == Passing::kRequired || parameter.passing == Passing::kSpread ||
          parameter.type == Type::kText || parameter.type == Type::kAxisSizes);
}

bool IsInteger(std::string_view text) {
  return text.find_first_not_of("-0123456789") == std::string::npos;
}

// "put(value, index, axis=0)".
std::string Signature(const StepDefinition& definition) {
  const auto written = [&](const Parameter& parameter) {
    if (parameter.type == Type::kAxisSizes) return std::string("NAME=SIZE...");
    if (parameter.passing == Passing::kSpread) return Cat(parameter.name, "...");
    if (parameter.passing == Passing::kRequired) return Cat(parameter.name);
    const bool has_default = !std::holds_alternative<std::monostate>(parameter.fallback);
    return Cat(parameter.name, "=",
               has_default ? std::visit(ValueWriter{parameter}, parameter.fallback) : "");
  };
  return Cat(definition.name, "(", Joined(definition.parameters, ", ", written), ")");
}

std::string Wrapped(std::string_view text, std::string_view first_indent, std::string_view indent) {
  constexpr std::size_t kWidth = 80;
  std::string lines;
  for (std::string_view start = first_indent; !text.empty(); start = indent) {
    const std::size_t room = kWidth - start.size();
    const std::size_t end = text.size() <= room ? text.size() : text.rfind(' ', room);
    lines += Cat(start, text.substr(0, end), "\n");
    text.remove_prefix(std::min(end, text.size() - 1) + 1);
  }
  return lines;
}

}  // namespace

std::string ToText(const Step& step) {
  const std::vector<Parameter>& parameters = step.definition().parameters;
  if (step.name() != step.definition().name) {
    // A function that was written as a step has x as its first argument.
    const auto& call = std::get<Term>(step[parameters[0].name]);
    return Cat(step.name(), "(", Joined(std::span(call.items).subspan(1), ", "), ")");
  }
  std::string text;
  for (const Parameter& parameter : parameters) {
    if (!IsShown(step, parameter)) continue;
    const bool bare = IsBare(parameter);
    const std::string value =
        std::visit(ValueWriter{parameter, parameters, bare}, step[parameter.name]);
    if (!text.empty()) text += bare && IsInteger(text) && IsInteger(value) ? "," : ", ";
    text += bare ? value : Cat(parameter.name, "=", value);
  }
  return Cat(step.name(), "(", text, ")");
}

std::string ToText(const Statement& statement) {
  const auto assigned = [](const Term& name) {
    return IsPlainName(name.text) ? name.text : ToText(name);
  };
  return Cat(Joined(statement.names, ", ", assigned), statement.names.empty() ? "" : " = ",
             Joined(statement.sources, ", "),
             statement.sources.empty() || statement.steps.empty() ? "" : " | ",
             Joined(statement.steps, " | "));
}

std::string ToText(const Chain& chain) { return Joined(chain.statements, "; "); }

std::vector<std::string> StepLabels(const Chain& chain) {
  std::vector<std::string> labels;
  for (const Statement& statement : chain.statements) {
    for (const Step& step : statement.steps) {
      const bool first = &step == statement.steps.data();
      labels.push_back(first ? ToText(Statement{statement.names, statement.sources, {step}})
                             : Cat(chain.statements.size() > 1 ? "  | " : "", step));
    }
  }
  return labels;
}

std::string StepHelp() {
  std::string help;
  for (const StepDefinition& definition : AllStepDefinitions()) {
    help += Wrapped(Signature(definition), "  ", "      ") +
            Wrapped(definition.summary, "    ", "    ");
  }
  return help + Wrapped(Cat("Functions of map, each also a step: ", Joined(FunctionNames(), ", "),
                            ", and the reductions"),
                        "  ", "    ");
}

}  // namespace reaxis
