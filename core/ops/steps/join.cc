// The steps that lay tensors end to end.
#include "core/ops/checks.h"
#include "core/ops/lowering.h"
#include "core/ops/name_clash.h"
#include "core/tensor/box.h"
#include "core/tensor/dtype.h"

namespace reaxis {
namespace {

using enum Parameter::Type;
using enum Parameter::Passing;

Value WithUnitAxis(const Value& value, DimensionIndex axis) {
  Indices sources = AllAxes(value.rank());
  sources.insert(sources.begin() + axis, kNoSource);
  return value.WithAxes(sources);
}

absl::Status Mismatch(std::string_view label, const Value& other, const Value& x,
                      std::string_view rule) {
  return Invalid(label, " is ", other.spec(), " but the tensor is ", x.spec(), "; ", rule);
}

// Gives the tensor and then the others, each as `fit` leaves it.
absl::StatusOr<Results> JoinParts(
    const Step& step, Lowering& lowering, DimensionIndex axis,
    absl::FunctionRef<absl::StatusOr<Value>(const std::string& label, const Value& part)> fit) {
  auto names = step.Get<std::vector<TensorName>>("tensors");
  names.emplace(names.begin(), kSelfName);
  if (names.size() > kMaxInputs) {
    return Invalid(names.size(), " tensors are too many to join; the most is ", kMaxInputs);
  }
  std::vector<Value> parts;
  Index extent = 0;
  for (const TensorName& name : names) {
    const std::string label = Cat("@", Printable(name));
    REAXIS_ASSIGN_OR_RETURN(const Value part, parts.empty() ? lowering.x() : lowering.Find(name));
    if (part.dtype() != lowering.x().dtype()) {
      return Mismatch(label, part, lowering.x(), "the dtypes must match");
    }
    REAXIS_ASSIGN_OR_RETURN(parts.emplace_back(), fit(label, part));
    if (parts.size() > 1) NoteNameClash(lowering.x(), part, lowering);
    if (__builtin_add_overflow(extent, parts.back().shape()[axis], &extent)) {
      return Invalid("the extent of axis ", axis, " overflows: it must stay below 2^63");
    }
  }
  return Concatenate(parts, axis);
}

absl::StatusOr<Results> LowerConcat(const Step& step, Lowering& lowering) {
  const Value& x = lowering.x();
  REAXIS_ASSIGN_OR_RETURN(const DimensionIndex axis, CheckAxis(step.Get<Index>("axis"), x.shape()));
  const auto fit = [&](const std::string& label, const Value& part) -> absl::StatusOr<Value> {
    Shape expected = x.shape();
    if (part.rank() == x.rank()) expected[axis] = part.shape()[axis];
    if (part.shape() == expected) return part;
    return Mismatch(label, part, x, Cat("the shapes may differ only along axis ", axis));
  };
  return JoinParts(step, lowering, axis, fit);
}

absl::StatusOr<Results> LowerStack(const Step& step, Lowering& lowering) {
  const Value& x = lowering.x();
  REAXIS_ASSIGN_OR_RETURN(const DimensionIndex axis,
                          CheckAxis(step.Get<Index>("axis"), x.shape(), 1));
  const auto fit = [&](const std::string& label, const Value& part) -> absl::StatusOr<Value> {
    if (part.shape() == x.shape()) return WithUnitAxis(part, axis);
    return Mismatch(label, part, x, "the shapes must match");
  };
  return JoinParts(step, lowering, axis, fit);
}

absl::StatusOr<Results> LowerPut(const Step& step, Lowering& lowering) {
  const Value& x = lowering.x();
  REAXIS_ASSIGN_OR_RETURN(const DimensionIndex axis, CheckAxis(step.Get<Index>("axis"), x.shape()));
  REAXIS_ASSIGN_OR_RETURN(const Index index, CheckIndex(step.Get<Index>("index"), axis, x.shape()));
  REAXIS_ASSIGN_OR_RETURN(const Value value, lowering.TensorArgument(step, "value"));
  const std::string label = TensorLabel(step, "value");
  if (value.dtype() != x.dtype()) return Mismatch(label, value, x, "the dtypes must match");
  const Shape slice = Pick(x.shape(), OtherAxes({axis}, x.rank()));
  Shape layer = x.shape();
  layer[axis] = 1;
  if (value.shape() != slice && value.shape() != layer) {
    return Mismatch(label, value, x, Cat("a slice along axis ", axis, " has shape ", slice));
  }
  std::vector<Value> parts;
  const auto keep = [&](Index start, Index stop) {
    if (start < stop) parts.push_back(x.Selected({axis, start, 1, stop - start}));
  };
  keep(0, index);
  parts.push_back(value.Reshaped(layer));
  keep(index + 1, x.shape()[axis]);
  return Concatenate(parts, axis).Labelled(x.labels());
}

}  // namespace

std::vector<StepDefinition> JoinSteps() {
  constexpr auto kAlways = Parameter::Printing::kAlways;
  const std::vector<Parameter> parts = {
      {.name = "tensors", .type = kTensors, .passing = kSpread, .fields = {"others"}},
      AxisParameter(0)};
  return {
      {"concat", "Joins tensors along an axis", parts, LowerConcat},
      {"stack", "Joins tensors along a new axis", parts, LowerStack},
      {"put",
       "Replaces one slice",
       {{"value", kTensor, kRequired},
        {"index", kInteger, kRequired, {}, kAlways},
        WithAxisNames({"axis", kInteger, kOptional, 0, kAlways})},
       LowerPut},
  };
}

}  // namespace reaxis
