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
  PassBuilder(const PlanRequest& request, Plan& plan) : request_(request), plan_(plan) {
    plan.stores.reserve(request.inputs.size() + plan.outputs.size());
    for (const Input& input : request.inputs) {
      const Access access = input.store ? input.store->access() : Access::kSequential;
      plan.stores.push_back({StorePlan::Role::kInput, access, DataBytes(input.spec),
                             static_cast<int>(plan.stores.size())});
    }
    flows_.push_back(InputFlow(0));
  }

  void AddStep(const ResolvedStep& step) {
    const auto only_edits = [](const Primitive& each) {
      return std::holds_alternative<Edit>(each);
    };
    if (!std::ranges::all_of(step.primitives, only_edits)) entering_ = flows_[0];
    for (const Primitive& primitive : step.primitives) {
      std::visit([this](const auto& each) { Add(each); }, primitive);
    }
  }

  void AddOutputs() {
    for (int output = 0; output < std::ssize(flows_); ++output) {
      if (flows_[output].empty()) continue;
      Pass& pass = plan_.passes.emplace_back();
      pass.targets = {static_cast<StoreId>(plan_.stores.size())};
      MergeAllAxes(pass.views.emplace_back(std::move(flows_[output].view)));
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

  Flow OperandFlow(const Operand& operand) {
    Flow flow = operand.input == Operand::kSelf ? entering_ : InputFlow(operand.input);
    for (const Edit& edit : operand.edits) ApplyEdit(plan_, edit, flow);
    return flow;
  }

  void Add(const Edit& edit) {
    for (Flow& flow : flows_) ApplyEdit(plan_, edit, flow);
  }

  void Add(const Join& join) {
    const Index entering_size = DescriptionBytes(entering_.view);
    const Index copies = std::ranges::count(join.parts, Operand::kSelf, &Operand::input);
    if (entering_.view.pieces.size() > 1 && entering_size * copies > LargestView(plan_)) {
      plan_.passes.push_back(Materialize(plan_, entering_.view, /*keep_broadcasts=*/false));
    }
    std::vector<Flow> parts;
    parts.reserve(join.parts.size());
    for (const Operand& part : join.parts) parts.push_back(OperandFlow(part));
    flows_[0] = JoinFlows(plan_, std::move(parts), join.axis);
  }

  void Add(const Normalize& normalize) { LowerNormalize(plan_, normalize, flows_[0]); }

  void Add(const Fold& fold) {
    FoldOperands operands{std::move(flows_[0])};
    if (fold.other) operands.other = OperandFlow(*fold.other);
    if (fold.mask) operands.mask = OperandFlow(*fold.mask);
    flows_.clear();
    for (Flow& result : LowerFold(plan_, fold, std::move(operands))) {
      flows_.push_back(std::move(result));
    }
  }

  const PlanRequest& request_;
  Plan& plan_;
  absl::InlinedVector<Flow, 1> flows_;  // Several only after the chain's last fold.
  Flow entering_{};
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

void LowerToPasses(std::span<const ResolvedStep> steps, const PlanRequest& request, Plan& plan) {
  PassBuilder builder(request, plan);
  for (const ResolvedStep& step : steps) builder.AddStep(step);
  const bool has_temporaries = !plan.passes.empty();
  builder.AddOutputs();
  if (has_temporaries) DropUnusedPasses(plan);
}

}  // namespace reaxis
