#include "core/plan/passes/uses.h"

#include <algorithm>
#include <map>
#include <variant>

#include "core/tensor/dtype.h"

namespace reaxis {
namespace {

// Whether the primitive becomes part of a view, and so of the pass that reads its result.
bool Fuses(const Primitive& primitive) {
  return std::holds_alternative<Transpose>(primitive) ||
         std::holds_alternative<Reshape>(primitive) || std::holds_alternative<Select>(primitive) ||
         std::holds_alternative<Broadcast>(primitive) ||
         std::holds_alternative<Elementwise>(primitive) || std::holds_alternative<Join>(primitive);
}

// The elements of a value that each of its readers needs. A reader is a pass or a value at which
// ways part, and is known by the value that it makes. Outputs have negative numbers.
using Demands = std::map<int, double>;

}  // namespace

std::vector<Uses> FindUses(const Graph& graph) {
  std::vector<Uses> uses(graph.values.size());
  std::map<ValueId, Demands> demands;
  const auto size = [&](ValueId value) {
    return static_cast<double>(ElementCount(graph.values[value].shape));
  };
  const auto add_use = [&](ValueId value, int reader, double elements) {
    ++uses[value].count;
    double& demand = demands[value][reader];
    demand = std::max(demand, std::min(elements, size(value)));
  };
  for (int output = 0; output < std::ssize(graph.outputs); ++output) {
    add_use(graph.outputs[output], -1 - output, size(graph.outputs[output]));
  }

  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    if (std::ranges::all_of(node->results, [&](ValueId id) { return uses[id].count == 0; })) {
      continue;
    }
    const ValueId result = node->results[0];
    const Demands readers = std::move(demands[result]);
    demands.erase(result);
    if (!Fuses(node->primitive)) {
      for (const ValueId operand : node->operands) add_use(operand, result, size(operand));
      continue;
    }
    double elements = 0;
    for (const auto& [reader, demand] : readers) elements += demand;
    const bool parts = readers.size() > 1;
    if (parts && elements > 0) uses[result].computations = elements / size(result);
    for (const ValueId operand : node->operands) {
      add_use(operand, parts ? result : readers.begin()->first, elements);
    }
  }
  return uses;
}

void CastPositionsInFolds(Graph& graph) {
  std::map<ValueId, Fold::Result*> positions;
  for (Node& node : graph.nodes) {
    auto* fold = std::get_if<Fold>(&node.primitive);
    for (std::size_t i = 0; fold != nullptr && i < fold->results.size(); ++i) {
      const auto& [op, dtype] = fold->results[i];
      const bool is_position = op == FoldOp(ReduceOp::kArgmin) || op == FoldOp(ReduceOp::kArgmax);
      if (is_position && dtype == DType::kInt64) positions[node.results[i]] = &fold->results[i];
    }
  }
  if (positions.empty()) return;
  const std::vector<Uses> uses = FindUses(graph);
  for (Node& node : graph.nodes) {
    const auto* cast = std::get_if<Elementwise>(&node.primitive);
    if (cast == nullptr || cast->op != ElementOp::kConvert) continue;
    const ValueId value = node.operands[0];
    const TensorSpec& result = graph.values[node.results[0]];
    const bool is_only_use = uses[value].count == 1 && uses[node.results[0]].count > 0;
    if (!is_only_use || !positions.contains(value) || !IsInteger(result.dtype)) continue;
    positions[value]->dtype = graph.values[value].dtype = result.dtype;
    node.primitive = Reshape{result.shape};
  }
}

}  // namespace reaxis
