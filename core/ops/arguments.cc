#include "core/ops/arguments.h"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "core/ops/scanner.h"
#include "core/ops/step_error.h"

namespace reaxis {
namespace {

using Kind = Term::Kind;
using Type = Parameter::Type;
using Passing = Parameter::Passing;

bool IsAxisName(const Term& term) {
  return term.Is(Kind::kString) || (term.Is(Kind::kName) && !term.IsNone() && !IsArithmetic(term));
}

bool NamesAxes(const Parameter& parameter, const Term& term) {
  if (!parameter.takes_axis_names) return false;
  if (term.Is(Kind::kList)) return std::ranges::any_of(term.items, IsAxisName);
  // A lone x is the tensor, where one may stand.
  return IsAxisName(term) && !(parameter.type == Type::kIntegersOrTensor && term.IsName("x"));
}

absl::StatusOr<Term> WithAxisNumbers(Term term, AxisOfName axis_of) {
  if (IsAxisName(term)) {
    REAXIS_ASSIGN_OR_RETURN(const DimensionIndex axis, axis_of(term));
    return Term{.kind = Kind::kNumber, .place = term.place, .text = Cat(axis)};
  }
  if (!term.Is(Kind::kList)) return term;
  std::vector<Term> items;
  for (const Term& item : term.items) {
    REAXIS_ASSIGN_OR_RETURN(items.emplace_back(), WithAxisNumbers(item, axis_of));
  }
  term.items = std::move(items);
  return term;
}

// Whether a term that is given for this parameter has to wait until the tensors are known.
bool Waits(const Parameter& parameter, const Term& term) {
  if (NamesAxes(parameter, term)) return true;
  if (!UsesExtents(term)) return false;
  switch (parameter.type) {
    case Type::kIntegersOrTensor:
    case Type::kPositions:
      return term.Is(Kind::kList) || IsArithmetic(term);
    case Type::kText:
    case Type::kWord:
    case Type::kWords:
    case Type::kDType:
    case Type::kTensor:
    case Type::kTensors:
    case Type::kExpression:
      return false;
    default:
      return true;
  }
}

bool HasWord(std::string_view text, std::string_view word) {
  for (std::size_t at = text.find(word); at != std::string::npos; at = text.find(word, at + 1)) {
    const std::size_t end = at + word.size();
    if ((at == 0 || !IsNameCharacter(text[at - 1])) &&
        (end == text.size() || !IsNameCharacter(text[end]))) {
      return true;
    }
  }
  return false;
}

class Binder {
 public:
  Binder(const StepDefinition& definition, std::span<const Term> terms)
      : step_(definition), terms_(terms), taken_(terms.size()) {}

  absl::StatusOr<Step> Bind(Place end) && {
    const std::vector<Parameter>& parameters = step_.definition().parameters;
    for (const Parameter& parameter : parameters) {
      if (parameter.type != Type::kAxisSizes) REAXIS_RETURN_IF_ERROR(BindOne(parameter));
    }
    const auto sizes = std::ranges::find(parameters, Type::kAxisSizes, &Parameter::type);
    if (sizes != parameters.end() && step_.Has("pattern")) {
      REAXIS_RETURN_IF_ERROR(Set(*sizes, TakeSizes()));
    }
    REAXIS_RETURN_IF_ERROR(RefuseLeftovers());
    for (const Parameter& parameter : parameters) {
      if (parameter.passing != Passing::kRequired || step_.Has(parameter.name)) continue;
      return At(end, Invalid("the argument ", parameter.name, " is missing"));
    }
    if (const auto check = step_.definition().check) REAXIS_RETURN_IF_ERROR(check(step_));
    return std::move(step_);
  }

 private:
  const Term* NextPositional() const {
    return next_ < terms_.size() && !terms_[next_].Is(Kind::kKeyword) ? &terms_[next_] : nullptr;
  }

  const Term& TakeNext() {
    taken_[next_] = true;
    return terms_[next_++];
  }

  std::optional<Term> TakePositional(const Parameter& parameter) {
    if (parameter.passing == Passing::kKeyword || NextPositional() == nullptr) return std::nullopt;
    if (parameter.passing != Passing::kSpread) {
      // An optional pattern shares its position with the parameter after it.
      const bool passes_on = parameter.type == Type::kText &&
                             parameter.passing == Passing::kOptional &&
                             !NextPositional()->Is(Kind::kString);
      return passes_on ? std::nullopt : std::optional(TakeNext());
    }
    Term list{.kind = Kind::kList, .place = NextPositional()->place};
    // A number ends a run of tensors, for it is their axis.
    while (NextPositional() != nullptr &&
           (parameter.type != Type::kTensors || !IsArithmetic(*NextPositional()))) {
      list.items.push_back(TakeNext());
    }
    if (list.items.empty()) return std::nullopt;
    if (list.items.size() > 1 || parameter.type == Type::kSliceItems) return list;
    return list.items[0];
  }

  // A keyword in quotes is never a parameter, so that an axis may share a parameter's name.
  bool IsKeywordOf(const Term& term, const Parameter& parameter) const {
    if (!term.Is(Kind::kKeyword) || term.quoted) return false;
    if (term.text != parameter.name && term.text != parameter.alias) return false;
    if (!parameter.yields_to_pattern || !IsArithmetic(term.items[0]) ||
        !HasWord(step_.Get<std::string>("pattern"), term.text)) {
      return true;
    }
    return std::ranges::any_of(
        terms_, [&](const Term& other) { return other.quoted && other.text == term.text; });
  }

  absl::Status BindOne(const Parameter& parameter) {
    std::optional<Term> given = TakePositional(parameter);
    for (std::size_t i = next_; i < terms_.size(); ++i) {
      if (!IsKeywordOf(terms_[i], parameter)) continue;
      if (given) return InvalidAt(terms_[i], parameter.name, " is given twice");
      given = terms_[i].items[0];
      taken_[i] = true;
    }
    if (!given) return absl::OkStatus();
    if (given->IsNone()) {
      if (!parameter.refuses_none) return absl::OkStatus();
      return InvalidAt(*given, parameter.name, "=None is not taken; reshape(-1) flattens");
    }
    REAXIS_RETURN_IF_ERROR(Set(parameter, *std::move(given)));
    const Term* next = NextPositional();
    if (parameter.type == Type::kWords && next != nullptr && next->Is(Kind::kName) &&
        !next->IsNone()) {
      return InvalidAt(*next, "several ", parameter.noun, "s go in brackets, as [max,argmax]");
    }
    return absl::OkStatus();
  }

  Term TakeSizes() {
    Term sizes{.kind = Kind::kList};
    for (std::size_t i = next_; i < terms_.size(); ++i) {
      if (taken_[i] || !terms_[i].Is(Kind::kKeyword)) continue;
      const Term& size = terms_[i].items[0];
      if (!size.Is(Kind::kNumber) && (size.Is(Kind::kName) || !IsArithmetic(size))) continue;
      taken_[i] = true;
      sizes.items.push_back(terms_[i]);
    }
    return sizes;
  }

  absl::Status Set(const Parameter& parameter, Term term) {
    if (Waits(parameter, term)) {
      step_.Set(parameter.name, std::move(term));
      return absl::OkStatus();
    }
    const auto unknown = [](const Term&) -> absl::StatusOr<Shape> {
      return Invalid("no shape is known yet");
    };
    REAXIS_ASSIGN_OR_RETURN(Argument argument, ReadArgument(parameter, term, unknown));
    step_.Set(parameter.name, std::move(argument));
    return absl::OkStatus();
  }

  absl::Status RefuseLeftovers() const {
    const std::size_t left = std::find(taken_.begin(), taken_.end(), false) - taken_.begin();
    if (left == terms_.size()) return absl::OkStatus();
    std::vector<std::string_view> names;
    for (const Parameter& parameter : step_.definition().parameters) {
      if (parameter.type != Type::kAxisSizes) names.push_back(parameter.name);
    }
    const Term& term = terms_[left];
    if (term.Is(Kind::kKeyword)) {
      return InvalidAt(term, UnknownArgument(step_.name(), term.text, names));
    }
    const std::vector<Parameter>& parameters = step_.definition().parameters;
    const bool lacks_brackets = term.Is(Kind::kNumber) && terms_[0].Is(Kind::kNumber) &&
                                !parameters.empty() && parameters[0].type == Type::kIntegers;
    return InvalidAt(term, "unexpected argument ", Brief(term), "; the step takes ",
                     Joined(names, ", "), lacks_brackets ? ", and a list goes in brackets" : "");
  }

  Step step_;
  std::span<const Term> terms_;
  std::vector<bool> taken_;
  std::size_t next_ = 0;  // The first positional argument that is not taken.
};

}  // namespace

absl::StatusOr<Step> BindArguments(const StepDefinition& definition, std::span<const Term> terms,
                                   Place end) {
  return Binder(definition, terms).Bind(end);
}

absl::StatusOr<Step> Settled(Step step, ShapeOf shape_of, AxisOfName axis_of) {
  for (const Parameter& parameter : step.definition().parameters) {
    const auto* term = std::get_if<Term>(&step[parameter.name]);
    if (term == nullptr || !Waits(parameter, *term)) continue;
    REAXIS_ASSIGN_OR_RETURN(const Term numbered,
                            NamesAxes(parameter, *term) ? WithAxisNumbers(*term, axis_of) : *term);
    REAXIS_ASSIGN_OR_RETURN(Argument argument, ReadArgument(parameter, numbered, shape_of));
    step.Set(parameter.name, std::move(argument));
  }
  return step;
}

}  // namespace reaxis
