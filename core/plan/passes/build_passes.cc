#include "core/plan/passes/build_passes.h"

#include <algorithm>
#include <map>
#include <utility>
#include <variant>

#include "core/base/status.h"
#include "core/images/images.h"
#include "core/ops/input_checks.h"
#include "core/plan/cost.h"
#include "core/plan/passes/chunk_picks.h"
#include "core/plan/passes/elementwise.h"
#include "core/plan/passes/fold.h"
#include "core/plan/passes/gather.h"
#include "core/plan/passes/order.h"
#include "core/plan/passes/pairs.h"
#include "core/plan/passes/resample.h"
#include "core/plan/passes/uses.h"

namespace reaxis {
namespace {

class PassBuilder {
 public:
  PassBuilder(const Graph& graph, const PlanRequest& request, Plan& plan)
      : graph_(graph), request_(request), plan_(plan), uses_(FindUses(graph)) {
    plan.stores.reserve(request.inputs.size() + plan.outputs.size());
    for (const Input& input : request.inputs) {
      const Access access = input.store ? input.store->access() : Access::kSequential;
      plan.stores.push_back({StorePlan::Role::kInput, access, DataBytes(input.spec),
                             static_cast<int>(plan.stores.size())});
    }
    for (int input = 0; input < std::ssize(request.inputs); ++input) {
      if (uses_[input].count > 0) Keep(input, InputFlow(input));
    }
  }

  absl::Status AddNode(const Node& node) {
    if (!IsUsed(node)) return absl::OkStatus();
    const std::size_t earlier_passes = plan_.passes.size();
    std::vector<Flow> flows;
    for (const ValueId operand : node.operands) flows.push_back(Take(operand));
    const TensorSpec& spec = graph_.values[node.results[0]];
    std::visit([&](const auto& each) { Add(each, spec, flows); }, node.primitive);
    for (std::size_t i = 0; i < node.results.size(); ++i) {
      Keep(node.results[i], std::move(flows[i]));
    }

    for (const Pass& pass : std::span(plan_.passes).subspan(earlier_passes)) {
      plan_.cost.plan_bytes += DescriptionBytes(pass);
    }
    if (plan_.cost.plan_bytes > kLargestPlan) {
      return absl::ResourceExhaustedError(Cat("the plan of this chain would take more than ",
                                              FormatBytes(kLargestPlan),
                                              "; split the chain into several calls"));
    }
    return request_.interrupt ? request_.interrupt() : absl::OkStatus();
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
    const Image* image = Image::Of(input);
    if (const Indices strides = image ? image->Strides() : input.strides; !strides.empty()) {
      const Window window{number, dtype, ReachOf(input.spec, strides).first, strides};
      flow.view = {dtype, flow.shape, {{Box::Whole(flow.shape), {window}}}};
      DropUnitAxes(flow.view);
    } else if (input.column_major) {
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
    return std::ranges::any_of(node.results,
                               [&](ValueId result) { return uses_[result].count > 0; });
  }

  // Whether a value that is used several times costs less to store than to make again for each.
  bool IsWorthStoring(const View& view, const Uses& uses) const {
    if (uses.count < 2 || (view.pieces.size() < 2 && !Computes(view))) return false;
    if (DescriptionBytes(view) * uses.count > LargestView(plan_)) return true;
    // Writing a byte and reading it back costs about as much as two cheap operations.
    const auto cost = static_cast<double>(ProgramCost(view.pieces[0].program));
    return (uses.computations - 1) * cost > 2.0 * static_cast<double>(ElementSize(view.dtype));
  }

  // The views that wait to be used count toward the size of the plan.
  void Keep(ValueId value, Flow flow) {
    if (uses_[value].count == 0) return;
    if (IsWorthStoring(flow.view, uses_[value])) {
      plan_.passes.push_back(Materialize(plan_, flow.view, /*keep_broadcasts=*/true));
    }
    plan_.cost.plan_bytes += DescriptionBytes(flow.view);
    flows_[value] = std::move(flow);
  }

  Flow Take(ValueId value) {
    if (--uses_[value].count > 0) return flows_[value];
    Flow flow = std::move(flows_.extract(value).mapped());
    plan_.cost.plan_bytes -= DescriptionBytes(flow.view);
    return flow;
  }

  // Each of these turns the flows of the operands into those of the results. `spec` is that of the
  // first result.
  void Add(const Edit& edit, const TensorSpec&, std::vector<Flow>& flows) {
    ApplyEdit(plan_, edit, flows[0]);
  }

  void Add(const Constant& constant, const TensorSpec& spec, std::vector<Flow>& flows) {
    Flow& flow = flows.emplace_back(Flow{spec.shape, {spec.dtype}});
    if (flow.empty()) return;
    flow.view = View::Dense(AddConstant(plan_, constant.bytes), spec.dtype, spec.shape);
  }

  void Add(const Elementwise& elementwise, const TensorSpec& spec, std::vector<Flow>& flows) {
    flows = {CombineFlows(plan_, elementwise.op, spec.dtype, std::move(flows))};
  }

  void Add(const Join& join, const TensorSpec&, std::vector<Flow>& flows) {
    flows = {JoinFlows(plan_, std::move(flows), join.axis)};
  }

  void Add(const FoldByLabels& by, const TensorSpec&, std::vector<Flow>& flows) {
    flows = BuildFoldByLabels(plan_, by, flows);
  }

  void Add(const Gather& gather, const TensorSpec&, std::vector<Flow>& flows) {
    std::optional<Flow> picked = PickFromChunks(request_, plan_, gather, flows);
    flows = {picked ? *std::move(picked) : BuildGather(plan_, gather, flows)};
  }

  void Add(const Fold& fold, const TensorSpec&, std::vector<Flow>& flows) {
    FoldOperands operands{std::move(flows[0])};
    if (fold.compares) operands.other = std::move(flows[1]);
    if (fold.masked) operands.mask = std::move(flows.back());
    flows = BuildFold(plan_, fold, std::move(operands));
  }

  void Add(const Order& order, const TensorSpec&, std::vector<Flow>& flows) {
    flows = BuildOrder(plan_, order.ordering, std::move(flows));
  }

  void Add(const RunningSum&, const TensorSpec& spec, std::vector<Flow>& flows) {
    flows[0] = BuildRunningSum(plan_, std::move(flows[0]), spec.dtype);
  }

  void Add(const Resample& resample, const TensorSpec& spec, std::vector<Flow>& flows) {
    flows[0] = BuildResample(plan_, resample, spec, std::move(flows[0]));
  }

  void Add(const Suppress& suppress, const TensorSpec&, std::vector<Flow>& flows) {
    flows = BuildSuppress(plan_, suppress, std::move(flows));
  }

  const Graph& graph_;
  const PlanRequest& request_;
  Plan& plan_;
  std::map<ValueId, Flow> flows_;  // Of the values that are still to be used.
  std::vector<Uses> uses_;         // Each count goes down as the value is used.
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

absl::Status BuildPasses(const Graph& graph, const PlanRequest& request, Plan& plan) {
  PassBuilder builder(graph, request, plan);
  for (const Node& node : graph.nodes) REAXIS_RETURN_IF_ERROR(builder.AddNode(node));
  const bool has_temporaries = !plan.passes.empty();
  builder.AddOutputs();
  if (!has_temporaries) return absl::OkStatus();
  DropUnusedPasses(plan);
  CropResamplePasses(plan);
  JoinPairsWithTopk(plan, request.limits.memory);
  return absl::OkStatus();
}

}  // namespace reaxis
