#include "core/ops/lowering.h"

#include <algorithm>

#include "core/ops/arguments.h"
#include "core/ops/checks.h"
#include "core/ops/expression.h"
#include "core/ops/step_error.h"
#include "core/tensor/box.h"

namespace reaxis {

absl::StatusOr<Scope> Scope::Make(std::span<const InputSpec> inputs, Graph& graph) {
  if (inputs.empty() || inputs.size() > kMaxInputs) {
    return Invalid("there are ", inputs.size(), " inputs; a chain takes 1 to ", kMaxInputs);
  }
  Scope scope(inputs);
  for (int i = 0; i < std::ssize(inputs); ++i) {
    const std::string_view name = inputs[i].name;
    if (const absl::StatusOr<Index> size = ByteSize(inputs[i].spec); !size.ok()) {
      return WithContext(InputLabel(i, name), size.status());
    }
    const std::span<const std::string> axis_names = inputs[i].axis_names;
    if (!axis_names.empty() && axis_names.size() != inputs[i].spec.shape.size()) {
      return Invalid(InputLabel(i, name), " has ", axis_names.size(), " axis names for shape ",
                     inputs[i].spec.shape);
    }
    graph.values.push_back(inputs[i].spec);
    const Value value = Value(graph, i).Labelled(LabelsOfInput(axis_names, /*first=*/i == 0));
    if (i == 0) scope.first_ = value;
    if (name.empty() || name == kSelfName) {
      if (i == 0) continue;
      return Invalid("input ", i, " is named ", Quoted(name),
                     "; each input after the first needs a name, other than 'self'");
    }
    if (const auto [twin, is_new] = scope.values_.emplace(name, value); !is_new) {
      return Invalid("inputs ", twin->second.id(), " and ", i, " are both named ", Quoted(name),
                     "; names must differ");
    }
  }
  scope.values_.emplace(kFirstInputName, scope.first_);
  return scope;
}

absl::StatusOr<Value> Scope::Find(std::string_view name) const {
  if (const auto found = values_.find(name); found != values_.end()) return found->second;
  if (name == kSelfName) return Invalid("@self does not serve here; name an input");
  std::vector<std::string_view> names = {kSelfName};
  for (const auto& [known, value] : values_) names.push_back(known);
  const bool only_first = values_.size() == 1 || (values_.size() == 2 && !inputs_[0].name.empty());
  if (inputs_.size() == 1 && only_first && Suggestion(name, names).empty()) {
    return Invalid("unknown input ", Quoted(name),
                   "; no input was given beside the first (the CLI takes --with NAME=FILE)");
  }
  return Invalid(UnknownName("input", name, names));
}

absl::StatusOr<InputSpec> Scope::FindInput(std::string_view name) const {
  REAXIS_ASSIGN_OR_RETURN(const Value value, Find(name));
  if (value.id() < std::ssize(inputs_)) return inputs_[value.id()];
  return Invalid("@", Printable(name), " is computed, but the plan depends on it; name an input");
}

absl::Status Scope::Define(const TensorName& name, const Value& value) {
  if (name != kSelfName && values_.emplace(name, value).second) return absl::OkStatus();
  const bool of_input =
      name == kFirstInputName || std::ranges::count(inputs_, name, &InputSpec::name) > 0;
  return Invalid("the name ", Quoted(name), " is taken by ",
                 name == kSelfName ? "the tensor that enters a step"
                 : of_input        ? "an input"
                                   : "an earlier value",
                 "; a name is given once");
}

absl::StatusOr<Results> Lowering::Lower(const Step& step) {
  const auto shape_of = [this](const Term& tensor) -> absl::StatusOr<Shape> {
    REAXIS_ASSIGN_OR_RETURN(const Value value, LowerExpression(tensor, *this));
    return value.shape();
  };
  const auto axis_of = [this](const Term& name) -> absl::StatusOr<DimensionIndex> {
    const absl::StatusOr<DimensionIndex> axis = FindAxis(x_.labels(), name.text);
    if (!axis.ok()) return At(name.place, axis.status());
    remarks_.named_axes.emplace_back(name.place, *axis);
    return *axis;
  };
  REAXIS_ASSIGN_OR_RETURN(const Step settled, Settled(step, shape_of, axis_of));
  REAXIS_ASSIGN_OR_RETURN(Results results, step.definition().lower(settled, *this));
  for (const Value& value : results.values) {
    const absl::StatusOr<Index> size = ByteSize(value.spec());
    if (!size.ok()) return WithContext("the result", size.status());
  }
  REAXIS_RETURN_IF_ERROR(CheckGraphSize(x_.graph()));
  return results;
}

absl::StatusOr<Results> Lowering::Lower(const Step& step, const Value& entering) {
  Lowering inner = *this;
  inner.x_ = entering;
  return inner.Lower(step);
}

absl::StatusOr<Value> Lowering::Find(std::string_view name) const {
  return name == kSelfName ? self_ : scope_.Find(name);
}

absl::StatusOr<InputSpec> Lowering::FindInput(std::string_view name) const {
  return scope_.FindInput(name);
}

absl::StatusOr<Value> Lowering::TensorArgument(const Step& step, std::string_view parameter) {
  const auto* term = std::get_if<Term>(&step[parameter]);
  return term != nullptr ? LowerExpression(*term, *this) : Find(step.Get<TensorName>(parameter));
}

void Lowering::NoteSurprise(std::string note) {
  Note(std::move(note));
  remarks_.surprises = true;
}

absl::StatusOr<Indices> AxesOfImage(const Step& step, Lowering& lowering) {
  const Shape& shape = lowering.x().shape();
  const DimensionIndex rank = Rank(shape);
  if (const auto axes = step.Find<Indices>("axes")) return CheckAxes(*axes, shape);
  if (rank == 0) return Invalid("shape [] has no axes");
  if (rank <= 2) return AllAxes(rank);
  if (shape.back() > kMostChannels && shape[rank - 3] <= kMostChannels) {
    lowering.NoteSurprise(Cat(step.name(), " takes the last axis of ", shape,
                              " for the channels; if they come first, give axes=[-2,-1]"));
  }
  return Indices{rank - 3, rank - 2};
}

std::string TensorLabel(const Step& step, std::string_view parameter) {
  const auto* term = std::get_if<Term>(&step[parameter]);
  return term != nullptr ? Brief(*term) : Cat("@", Printable(step.Get<TensorName>(parameter)));
}

}  // namespace reaxis
