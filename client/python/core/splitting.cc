#include "client/python/core/splitting.h"

#include <algorithm>
#include <optional>
#include <variant>

#include "core/base/status.h"
#include "core/exec/inputs.h"
#include "core/ops/step_error.h"

namespace reaxis::python {
namespace {

// What one value has to do with the cut. If it follows it, the element at row-major position p
// depends only on unit (p / stride) % units. A reshape leaves that true.
struct Trace {
  Index stride = 0;  // 0 for a value that is the same for every block.
  // It only repeats along the axis that is cut, so any other stride within that axis is as true.
  bool repeats = false;
  // The node that made it, or what it came from, depend on several units.
  std::optional<std::size_t> mixed_at;
};

// The axis of a result that an operand's axis becomes. Nothing if the primitive works across it.
using AxisMap = std::optional<Index>;

AxisMap KeptUnless(bool crosses, Index axis) { return crosses ? AxisMap() : axis; }

AxisMap Follow(const Transpose& transpose, std::size_t, Index axis) {
  return std::ranges::find(transpose.axes, axis) - transpose.axes.begin();
}
AxisMap Follow(const Select& select, std::size_t, Index axis) {
  return KeptUnless(axis == select.axis, axis);
}
AxisMap Follow(const Broadcast&, std::size_t, Index axis) { return axis; }
AxisMap Follow(const Join& join, std::size_t, Index axis) {
  return KeptUnless(axis == join.axis, axis);
}
AxisMap Follow(const Gather& gather, std::size_t operand, Index axis) {
  return KeptUnless(operand == 0 && axis == gather.axis, axis);
}
AxisMap Follow(const Fold& fold, std::size_t, Index axis) {
  const auto before = std::ranges::lower_bound(fold.axes, axis) - fold.axes.begin();
  return KeptUnless(std::ranges::binary_search(fold.axes, axis), axis - before);
}
AxisMap Follow(const FoldByLabels& by, std::size_t operand, Index axis) {
  const AxisMap kept = Follow(by.fold, operand, axis);
  return KeptUnless(!kept, kept.value_or(0) + 1);
}
AxisMap Follow(const Order&, std::size_t, Index axis) { return KeptUnless(axis == 1, axis); }
AxisMap Follow(const RunningSum&, std::size_t, Index axis) { return KeptUnless(axis == 1, axis); }
AxisMap Follow(const Resample& resample, std::size_t, Index axis) {
  return KeptUnless(axis == resample.axis, axis);
}
// Any other primitive is taken to work across all of its axes.
AxisMap Follow(const auto&, std::size_t, Index) { return {}; }

// Without the least and the greatest index, which only decide whether the run fails.
std::size_t DataOperands(const Node& node) {
  if (std::holds_alternative<Gather>(node.primitive)) return 2;
  const auto* by = std::get_if<FoldByLabels>(&node.primitive);
  return by == nullptr ? node.operands.size() : by->fold.masked ? 3 : 2;
}

bool KeepsPositions(const Graph& graph, const Node& node) {
  if (const auto* select = std::get_if<Select>(&node.primitive)) {
    return select->step == 1 && select->count == graph.values[node.operands[0]].shape[select->axis];
  }
  return std::holds_alternative<Reshape>(node.primitive) ||
         std::holds_alternative<Elementwise>(node.primitive);
}

// The one axis along which the units change, and how many positions each has there.
std::optional<OutputCut> Locate(const Shape& shape, Index stride, Index units) {
  const Indices strides = DenseStrides(shape, 1);
  for (DimensionIndex axis = 0; axis < Rank(shape); ++axis) {
    if (stride % strides[axis] == 0 && strides[axis] * shape[axis] % (stride * units) == 0) {
      return OutputCut{axis, stride / strides[axis]};
    }
  }
  return std::nullopt;
}

Trace TraceResult(const Graph& graph, std::size_t number, ValueId result,
                  std::span<const Trace> traces, Index units) {
  const Node& node = graph.nodes[number];
  const Shape& shape = graph.values[result].shape;
  const Trace mixed{.mixed_at = number};
  Trace trace;
  for (std::size_t operand = 0; operand < DataOperands(node); ++operand) {
    const Trace& from = traces[node.operands[operand]];
    if (from.mixed_at) return from;
    Index stride = from.stride;
    if (stride == 0) continue;
    if (ElementCount(shape) == 0) return mixed;
    if (!KeepsPositions(graph, node)) {
      const auto cut = Locate(graph.values[node.operands[operand]].shape, stride, units);
      if (!cut) return mixed;
      const AxisMap axis = std::visit(
          [&](const auto& each) { return Follow(each, operand, cut->axis); }, node.primitive);
      if (!axis) return mixed;
      stride = cut->unit * DenseStrides(shape, 1)[*axis];
    }
    const bool repeats = from.repeats && !std::holds_alternative<Reshape>(node.primitive);
    if (trace.stride == 0 || trace.repeats) {
      trace = {stride, repeats};
    } else if (!repeats && trace.stride != stride) {
      return mixed;
    }
  }
  return trace;
}

// Whether a value grows as its trace says when the axis that is cut is twice as long. One that a
// broadcast stretches to the length of that axis starts to follow the cut here.
bool GrowsWithCut(const Node& node, const Shape& shape, const Shape& doubled, Index units,
                  Trace& trace) {
  if (shape == doubled || shape.size() != doubled.size()) {
    return shape == doubled && trace.stride == 0;
  }
  const DimensionIndex axis = std::ranges::mismatch(shape, doubled).in1 - shape.begin();
  Shape wanted = shape;
  wanted[axis] *= 2;
  if (wanted != doubled || shape[axis] % units != 0) return false;
  if (trace.stride == 0 && std::holds_alternative<Broadcast>(node.primitive)) {
    trace = {shape[axis] / units * DenseStrides(shape, 1)[axis], /*repeats=*/true};
  }
  const auto cut = trace.stride > 0 ? Locate(shape, trace.stride, units) : std::nullopt;
  return cut && cut->axis == axis;
}

// The nodes that compute or choose. Which others a step has may depend on extents being 1.
std::vector<std::size_t> WorkingNodes(const Graph& graph) {
  std::vector<std::size_t> numbers;
  for (std::size_t number = 0; number < graph.nodes.size(); ++number) {
    const Node& node = graph.nodes[number];
    const Primitive& primitive = node.primitive;
    const bool moves =
        std::holds_alternative<Transpose>(primitive) ||
        std::holds_alternative<Broadcast>(primitive) ||
        (KeepsPositions(graph, node) && !std::holds_alternative<Elementwise>(primitive));
    if (!moves) numbers.push_back(number);
  }
  return numbers;
}

// Compares the arguments that an expression of extents can reach.
struct SameArguments {
  bool operator()(const Constant& a, const Constant& b) const { return a.bytes == b.bytes; }
  bool operator()(const Select& a, const Select& b) const {
    return a.start == b.start && a.step == b.step && a.count == b.count;
  }
  bool operator()(const Fold& a, const Fold& b) const { return a.ddof == b.ddof; }
  bool operator()(const Order& a, const Order& b) const {
    const auto* first = std::get_if<Quantiles>(&a.ordering);
    const auto* second = std::get_if<Quantiles>(&b.ordering);
    return first == nullptr || second == nullptr || first->q == second->q;
  }
  bool operator()(const auto&, const auto&) const { return true; }
};

// The first node of the whole's graph that does something else in that of a block, which has
// `part` of the `units`.
std::optional<std::size_t> FirstDifference(const Graph& whole, const Graph& block, Index part,
                                           Index units) {
  const std::vector<std::size_t> ours = WorkingNodes(whole);
  const std::vector<std::size_t> theirs = WorkingNodes(block);
  for (std::size_t i = 0; i < ours.size(); ++i) {
    if (i == theirs.size()) return ours[i];
    const Node& a = whole.nodes[ours[i]];
    const Node& b = block.nodes[theirs[i]];
    const Index all = ElementCount(whole.values[a.results[0]].shape);
    const Index some = ElementCount(block.values[b.results[0]].shape);
    const bool fits = some == all || (all % units == 0 && some == all / units * part);
    const bool is_same = std::visit(
        [&]<typename T>(const T& each) {
          const T* other = std::get_if<T>(&b.primitive);
          return other != nullptr && SameArguments()(each, *other);
        },
        a.primitive);
    if (!fits || !is_same) return ours[i];
  }
  if (theirs.size() > ours.size()) return whole.nodes.size();
  return std::nullopt;
}

// Names the step that made the node, by resolving ever longer beginnings of the chain.
absl::Status Blame(const Chain& chain, std::span<const InputSpec> specs, std::size_t node,
                   const absl::Status& status) {
  Chain start{.statements = {}};
  for (const Statement& statement : chain.statements) {
    start.statements.push_back({.sources = statement.sources});
    for (const Step& step : statement.steps) {
      std::vector<Step>& steps = start.statements.back().steps;
      steps.push_back(step);
      const absl::StatusOr<ResolvedChain> resolved = Resolve(start, specs);
      if (resolved.ok() && resolved->graph.nodes.size() > node) {
        return ChainError(chain, {start.statements.size(), steps.size(), step.name()}, status);
      }
    }
    start.statements.back() = statement;
  }
  return status;
}

template <typename... Parts>
absl::Status Obstacle(const Parts&... parts) {
  return absl::FailedPreconditionError(Cat(parts...));
}

absl::Status WorksAcross() { return Obstacle("it works across that axis"); }
absl::Status DependsOnExtent() { return Obstacle("it depends on the extent of that axis"); }

absl::StatusOr<ResolvedChain> ResolveWithExtent(const Chain& chain, std::vector<InputSpec> specs,
                                                const Cut& cut, Index extent) {
  for (std::size_t input = 0; input < cut.axes.size(); ++input) {
    if (cut.axes[input] >= 0) specs[input].spec.shape[cut.axes[input]] = extent;
  }
  return Resolve(chain, specs);
}

// `doubled` is the graph for an axis twice as long, or null if the chain takes no such axis.
absl::StatusOr<std::vector<OutputCut>> TraceOutputs(const Chain& chain,
                                                    std::span<const InputSpec> specs,
                                                    const ResolvedChain& whole,
                                                    const Graph* doubled, const Cut& cut) {
  const Graph& graph = whole.graph;
  const Index units = specs[0].spec.shape[cut.axes[0]] / cut.unit;
  std::vector<Trace> traces(graph.values.size());
  for (std::size_t input = 0; input < cut.axes.size(); ++input) {
    if (cut.axes[input] < 0) continue;
    traces[input].stride = cut.unit * DenseStrides(specs[input].spec.shape, 1)[cut.axes[input]];
  }
  std::optional<std::size_t> misshapen_at;
  for (std::size_t number = 0; number < graph.nodes.size(); ++number) {
    const Node& node = graph.nodes[number];
    for (const ValueId result : node.results) {
      Trace& trace = traces[result] = TraceResult(graph, number, result, traces, units);
      if (doubled == nullptr || misshapen_at || trace.mixed_at) continue;
      if (result >= std::ssize(doubled->values) ||
          !GrowsWithCut(node, graph.values[result].shape, doubled->values[result].shape, units,
                        trace)) {
        misshapen_at = number;
      }
    }
  }
  for (const ValueId output : graph.outputs) {
    if (const auto node = traces[output].mixed_at) return Blame(chain, specs, *node, WorksAcross());
  }
  if (misshapen_at) return Blame(chain, specs, *misshapen_at, DependsOnExtent());
  std::vector<OutputCut> cuts;
  for (std::size_t output = 0; output < graph.outputs.size(); ++output) {
    const Trace& trace = traces[graph.outputs[output]];
    const Shape& shape = whole.outputs[output].spec.shape;
    const auto found = trace.stride > 0 ? Locate(shape, trace.stride, units) : std::nullopt;
    if (!found || found->unit * units != shape[found->axis]) {
      return Obstacle("its blocks would not lie side by side on one axis of ",
                      Quoted(whole.outputs[output].name));
    }
    cuts.push_back(*found);
  }
  return cuts;
}

}  // namespace

absl::StatusOr<std::vector<OutputCut>> FollowCut(const Chain& chain, std::span<const Input> inputs,
                                                 const Cut& cut, std::span<const Index> extents) {
  std::vector<InputSpec> specs;
  for (const Input& input : inputs) {
    REAXIS_ASSIGN_OR_RETURN(specs.emplace_back(), SpecOf(chain, input));
  }
  REAXIS_ASSIGN_OR_RETURN(const ResolvedChain whole, Resolve(chain, specs));
  const Index length = specs[0].spec.shape[cut.axes[0]];
  const absl::StatusOr<ResolvedChain> doubled =
      ResolveWithExtent(chain, specs, cut, SaturatingAdd(length, length));
  REAXIS_ASSIGN_OR_RETURN(
      std::vector<OutputCut> cuts,
      TraceOutputs(chain, specs, whole, doubled.ok() ? &doubled->graph : nullptr, cut));

  const Index units = length / cut.unit;
  for (const Index extent : extents) {
    const absl::StatusOr<ResolvedChain> block = ResolveWithExtent(chain, specs, cut, extent);
    if (!block.ok()) return Obstacle("for one block, ", block.status().message());
    const Index part = extent / cut.unit;
    if (const auto node = FirstDifference(whole.graph, block->graph, part, units)) {
      return Blame(chain, specs, *node, DependsOnExtent());
    }
    std::vector<OutputSpec> wanted = whole.outputs;
    for (std::size_t output = 0; output < wanted.size(); ++output) {
      wanted[output].spec.shape[cuts[output].axis] = cuts[output].unit * part;
    }
    if (block->outputs != wanted) return Obstacle("the shape of a result depends on its extent");
  }
  if (!doubled.ok()) return DependsOnExtent();
  return cuts;
}

}  // namespace reaxis::python
