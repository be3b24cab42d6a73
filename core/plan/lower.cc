#include "core/plan/lower.h"

#include <algorithm>
#include <utility>
#include <variant>

#include "core/plan/elementwise.h"
#include "core/plan/lower_fold.h"

namespace reaxis {
namespace {

class PassBuilder {
 public:
  PassBuilder(const Graph& graph, const PlanRequest& request, Plan& plan)
      : graph_(graph),
        request_(request),
        plan_(plan),
        flows_(graph.values.size()),
        uses_(graph.values.size()) {
    plan.stores.reserve(request.inputs.size() + plan.outputs.size());
    for (const Input& input : request.inputs) {
      const Access access = input.store ? input.store->access() : Access::kSequential;
      plan.stores.push_back({StorePlan::Role::kInput, access, DataBytes(input.spec),
                             static_cast<int>(plan.stores.size())});
    }
    for (const ValueId output : graph.outputs) ++uses_[output];
    for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
      if (!IsUsed(*node)) continue;
      for (const ValueId operand : node->operands) ++uses_[operand];
    }
    for (int input = 0; input < std::ssize(request.inputs); ++input) {
      if (uses_[input] > 0) flows_[input] = InputFlow(input);
    }
  }

  void AddNode(const Node& node) {
    if (!IsUsed(node)) return;
    std::vector<Flow> flows;
    for (const ValueId operand : node.operands) flows.push_back(Take(operand));
    const TensorSpec& spec = graph_.values[node.results[0]];
    std::visit([&](const auto& each) { Add(each, spec, flows); }, node.primitive);
    for (std::size_t i = 0; i < node.results.size(); ++i) {
      Flow& result = flows_[node.results[i]] = std::move(flows[i]);
      const Index uses = uses_[node.results[i]];
      if (result.view.pieces.size() > 1 && uses > 1 &&
          DescriptionBytes(result.view) * uses > LargestView(plan_)) {
        plan_.passes.push_back(Materialize(plan_, result.view, /*keep_broadcasts=*/false));
      }
    }
  }

  void AddOutputs() {
    for (int output = 0; output < std::ssize(graph_.outputs); ++output) {
      Flow flow = Take(graph_.outputs[output]);
      if (flow.empty()) continue;
      Pass& pass = plan_.passes.emplace_back();
      pass.targets = {static_cast<StoreId>(plan_.stores.size())};
      MergeAllAxes(pass.views.emplace_back(std::move(flow.view)));
      plan_.stores.push_back(
          {StorePlan::Role::kOutput, request_.sink, DataBytes(plan_.outputs[output].spec), output});
    }
  }

 private:
  Flow InputFlow(int number) {
    const Input& input = request_.inputs[number];
    const DType dtype = input.spec.dtype;
    Flow flow{input.spec.shape, {dtype}};
    if (flow.empty()) return flow;
    if (input.column_major) {
      flow.view = View::Dense(number, dtype, Shape(flow.shape.rbegin(), flow.shape.rend()));
      Indices reversed = AllAxes(Rank(flow.view.extents));
      std::ranges::reverse(reversed);
      PickAxes(flow.view, reversed);
    } else {
      flow.view = View::Dense(number, dtype, flow.shape);
    }
    if (input.big_endian && ElementSize(dtype) > 1) {
      ApplyOp(plan_, ElementOp::kSwapBytes, dtype, flow.view);
    }
    return flow;
  }

  bool IsUsed(const Node& node) const {
    return std::ranges::any_of(node.results, [&](ValueId result) { return uses_[result] > 0; });
  }

  Flow Take(ValueId value) {
    return --uses_[value] == 0 ? std::move(flows_[value]) : flows_[value];
  }

  // Each of these turns the flows of the operands into those of the results. `spec` is that of the
  // first result.
  void Add(const Edit& edit, const TensorSpec&, std::vector<Flow>& flows) {
    ApplyEdit(plan_, edit, flows[0]);
  }

  void Add(const Constant& constant, const TensorSpec& spec, std::vector<Flow>& flows) {
    Flow& flow = flows.emplace_back(Flow{spec.shape, {spec.dtype}});
    if (!flow.empty())
      flow.view = View::Dense(AddConstant(plan_, constant.bytes), spec.dtype, spec.shape);
  }

  void Add(const Elementwise& elementwise, const TensorSpec& spec, std::vector<Flow>& flows) {
    flows = {CombineFlows(plan_, elementwise.op, spec.dtype, std::move(flows))};
  }

  void Add(const Join& join, const TensorSpec&, std::vector<Flow>& flows) {
    flows = {JoinFlows(plan_, std::move(flows), join.axis)};
  }

  void Add(const Normalize& normalize, const TensorSpec&, std::vector<Flow>& flows) {
    LowerNormalize(plan_, normalize, flows[0]);
  }

  void Add(const Fold& fold, const TensorSpec&, std::vector<Flow>& flows) {
    FoldOperands operands{std::move(flows[0])};
    if (fold.compares) operands.other = std::move(flows[1]);
    if (fold.masked) operands.mask = std::move(flows.back());
    flows = LowerFold(plan_, fold, std::move(operands));
  }

  const Graph& graph_;
  const PlanRequest& request_;
  Plan& plan_;
  std::vector<Flow> flows_;  // For each value.
  std::vector<Index> uses_;  // How often each value is still to be read.
};

// Drops the passes whose results nothing reads, as when a later step leaves an empty tensor.
void DropUnusedPasses(Plan& plan) {
  std::vector<bool> needed(plan.stores.size());
  const auto is_needed = [&](StoreId store) {
    return needed[store] || plan.stores[store].role == StorePlan::Role::kOutput;
  };
  for (auto pass = plan.passes.rbegin(); pass != plan.passes.rend(); ++pass) {
    if (std::ranges::none_of(pass->targets, is_needed)) pass->views.clear();
    ForEachWindowOf(*pass, [&](const Window& window) { needed[window.store] = true; });
  }
  std::erase_if(plan.passes, [](const Pass& pass) { return pass.views.empty(); });
}

}  // namespace

void LowerToPasses(const Graph& graph, const PlanRequest& request, Plan& plan) {
  PassBuilder builder(graph, request, plan);
  for (const Node& node : graph.nodes) builder.AddNode(node);
  const bool has_temporaries = !plan.passes.empty();
  builder.AddOutputs();
  if (has_temporaries) DropUnusedPasses(plan);
}

}  // namespace reaxis
