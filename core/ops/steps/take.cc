// The steps that pick elements by index.
#include <algorithm>
#include <optional>
#include <utility>

#include "core/ops/checks.h"
#include "core/ops/indices.h"
#include "core/ops/lowering.h"
#include "core/tensor/box.h"

namespace reaxis {
namespace {

using enum Parameter::Type;
using enum Parameter::Passing;

// The list is part of the plan, which has to stay small.
constexpr Index kMostListedIndices = Index{1} << 17;

absl::StatusOr<DimensionIndex> AxisOf(const Step& step, const Value& x) {
  if (!step.Has("axis") && x.rank() > 1) {
    return Invalid("give an axis, for shape ", x.shape(), " has several");
  }
  return CheckAxis(step.Get<Index>("axis"), x.shape());
}

// `given` are the indices as the caller knows them, and `indices` the same in the result's shape.
absl::StatusOr<Value> CheckedGather(const Step& step, const Value& x, DimensionIndex axis,
                                    const Value& given, const Value& indices) {
  const Index extent = x.shape()[axis];
  const std::string label = TensorLabel(step, "indices");
  if (extent == 0 && ElementCount(given.shape()) > 0) {
    return Invalid("every index of ", label, " is out of range for axis ", axis, " of shape ",
                   x.shape(), ", which is empty");
  }
  Shape lined_up = indices.shape();
  lined_up[axis] = extent;
  REAXIS_RETURN_IF_ERROR(CheckSize(lined_up, ElementSize(x.dtype())));
  const IndexRange range{-extent, extent - 1, Cat(step.name(), ": index "),
                         Cat(" of ", label, " is out of range for axis ", axis, " of shape ",
                             x.shape(), "; valid are ", -extent, " to ", extent - 1)};
  std::vector<Value> operands = {x.Stretched(lined_up), indices};
  REAXIS_RETURN_IF_ERROR(AppendExtremes(given, operands));
  return Derive(Gather{axis, range}, operands, {x.dtype(), indices.shape()});
}

absl::StatusOr<Value> StretchedIndices(const Value& indices, const Shape& shape, const Value& x) {
  REAXIS_RETURN_IF_ERROR(
      CheckSize(shape, std::max(ElementSize(indices.dtype()), ElementSize(x.dtype()))));
  return indices.Stretched(shape);
}

// Lays all the indices along the axis, and repeats them along the other axes of `x`.
absl::StatusOr<Value> AlongAxis(const Value& indices, const Value& x, DimensionIndex axis) {
  Shape line(x.rank(), 1);
  Shape shape = x.shape();
  shape[axis] = line[axis] = ElementCount(indices.shape());
  return StretchedIndices(indices.Reshaped(line), shape, x);
}

// Evenly spaced positions are a slice, which moves nothing.
std::optional<Select> AsSelect(const Indices& positions, DimensionIndex axis) {
  if (positions.empty()) return Select{axis};
  const Index step = positions.size() > 1 ? positions[1] - positions[0] : 1;
  const auto breaks = [&](Index before, Index after) { return after - before != step; };
  if (step == 0 || std::ranges::adjacent_find(positions, breaks) != positions.end()) {
    return std::nullopt;
  }
  return Select{axis, positions[0], step, std::ssize(positions)};
}

absl::StatusOr<Value> TakeListed(Indices positions, const Value& x, DimensionIndex axis) {
  if (std::ssize(positions) > kMostListedIndices) {
    return Invalid("the list has ", positions.size(), " indices, but the most is ",
                   kMostListedIndices, "; give them as a tensor");
  }
  for (Index& position : positions) {
    REAXIS_ASSIGN_OR_RETURN(position, CheckIndex(position, axis, x.shape()));
  }
  if (const std::optional<Select> select = AsSelect(positions, axis)) return x.Selected(*select);
  const auto bytes = std::as_bytes(std::span(positions));
  const TensorSpec spec{DType::kInt64, {std::ssize(positions)}};
  const Value list = AddNode(x.graph(), Constant{{bytes.begin(), bytes.end()}}, {}, {&spec, 1})[0];
  REAXIS_ASSIGN_OR_RETURN(const Value indices, AlongAxis(list, x, axis));
  return Derive(Gather{axis}, {x, indices}, {x.dtype(), indices.shape()})
      .Labelled(Resampled(x.labels(), {axis}));
}

absl::StatusOr<Results> LowerTake(const Step& step, Lowering& lowering) {
  const Value& x = lowering.x();
  REAXIS_ASSIGN_OR_RETURN(const DimensionIndex axis, AxisOf(step, x));
  Indices sources = OtherAxes({axis}, x.rank());
  Shape shape = Pick(x.shape(), sources);
  if (const std::optional<Index> index = step.Find<Index>("indices")) {
    REAXIS_ASSIGN_OR_RETURN(const Value taken, TakeListed({*index}, x, axis));
    return taken.WithAxes(sources);
  }
  if (const std::optional<Indices> list = step.Find<Indices>("indices")) {
    return TakeListed(*list, x, axis);
  }
  REAXIS_ASSIGN_OR_RETURN(const Value given, IntegerArgument(step, "indices", "indices", lowering));
  REAXIS_ASSIGN_OR_RETURN(const Value indices, AlongAxis(given, x, axis));
  REAXIS_ASSIGN_OR_RETURN(const Value taken, CheckedGather(step, x, axis, given, indices));
  shape.insert(shape.begin() + axis, given.shape().begin(), given.shape().end());
  REAXIS_RETURN_IF_ERROR(CheckSize(shape, ElementSize(x.dtype())));
  sources.insert(sources.begin() + axis, given.rank(), given.rank() == 1 ? axis : kNoSource);
  return taken.Reshaped(shape).Labelled(PickLabels(Resampled(x.labels(), {axis}), sources));
}

absl::StatusOr<Results> LowerTakeAlongAxis(const Step& step, Lowering& lowering) {
  const Value& x = lowering.x();
  REAXIS_ASSIGN_OR_RETURN(const DimensionIndex axis, AxisOf(step, x));
  REAXIS_ASSIGN_OR_RETURN(const Value given, IntegerArgument(step, "indices", "indices", lowering));
  Shape others = x.shape();
  others[axis] = 1;
  const std::optional<Shape> shape = BroadcastShape(others, given.shape());
  if (given.rank() != x.rank() || !shape) {
    return Invalid("the indices ", TensorLabel(step, "indices"), " have shape ", given.shape(),
                   ", which must have the rank of shape ", x.shape(),
                   " and broadcast with it on every axis but ", axis);
  }
  REAXIS_ASSIGN_OR_RETURN(const Value indices, StretchedIndices(given, *shape, x));
  REAXIS_ASSIGN_OR_RETURN(const Value taken, CheckedGather(step, x, axis, given, indices));
  return taken.Labelled(Resampled(StretchedLabels(x.labels(), x.shape(), *shape), {axis}));
}

}  // namespace

std::vector<StepDefinition> TakeSteps() {
  return {
      {"take",
       "Picks slices by their indices along an axis",
       {{.name = "indices",
         .type = kPositions,
         .passing = kRequired,
         .fields = {"indices", "indices_from", "index"}},
        AxisParameter({})},
       LowerTake},
      {"take_along_axis",
       "Picks each element by an index of its own",
       {{.name = "indices", .type = kTensor, .passing = kRequired, .fields = {"indices_from"}},
        AxisParameter({})},
       LowerTakeAlongAxis},
  };
}

}  // namespace reaxis
