#include "core/plan/passes/order.h"

#include <array>
#include <utility>

#include "core/plan/passes/elementwise.h"
#include "core/plan/passes/fold.h"
#include "core/tensor/dtype.h"

namespace reaxis {
namespace {

Flow AddDenseTarget(Plan& plan, const TensorSpec& spec, Pass& pass) {
  pass.targets.push_back(AddTemporary(plan, DataBytes(spec)));
  return {spec.shape, View::Dense(pass.targets.back(), spec.dtype, spec.shape)};
}

}  // namespace

std::vector<Flow> BuildOrder(Plan& plan, const Ordering& ordering, std::vector<Flow> operands) {
  const Shape shape = operands[0].shape;
  const Index keep = ResultLength(ordering, shape[1]);
  absl::InlinedVector<View*, 2> views;
  for (Flow& operand : operands) {
    MergeAllAxes(operand.view);
    views.push_back(&operand.view);
  }
  Align(plan, views, shape);

  Pass pass{.kind = OrderPlan{.ordering = ordering,
                              .groups = shape[0],
                              .group_axes = FirstViewAxes(*views[0], shape)[1],
                              .written = {shape[1], shape[1], keep}}};
  std::vector<Flow> results;
  for (const DType dtype : ResultTypes(ordering, views[0]->dtype)) {
    results.push_back(AddDenseTarget(plan, {dtype, {shape[0], keep}}, pass));
  }
  for (View* view : views) pass.views.push_back(std::move(*view));
  plan.passes.push_back(std::move(pass));
  return results;
}

std::vector<Flow> BuildSuppress(Plan& plan, const Suppress& suppress, std::vector<Flow> operands) {
  Pass pass{.kind = suppress};
  for (Flow& operand : operands) {
    MergeAllAxes(pass.views.emplace_back(std::move(operand.view)));
  }
  pass.box = pass.extents();
  std::vector<Flow> results = {AddDenseTarget(plan, {DType::kInt64, {suppress.keep}}, pass),
                               AddDenseTarget(plan, {DType::kInt64, {}}, pass)};
  plan.passes.push_back(std::move(pass));
  return results;
}

Flow BuildRunningSum(Plan& plan, Flow flow, DType result) {
  const TensorSpec spec = {result, flow.shape};
  View& view = flow.view;
  if (IsComplex(view.dtype)) {
    SplitIntoParts(plan, flow);
    flow.shape = {spec.shape[0], spec.shape[1], 2 * spec.shape[2]};
  }
  const auto align = [&] {
    MergeAllAxes(view);
    Align(plan, std::array{&view}, flow.shape);
    return FirstViewAxes(view, flow.shape);
  };
  Indices first = align();
  if (first[2] - first[1] > 1) {
    plan.passes.push_back(Materialize(plan, view, /*keep_broadcasts=*/false));
    first = align();
  }
  const DType carrier = IsInteger(result) ? result : DType::kFloat64;
  if (view.dtype != carrier) ApplyOp(plan, ElementOp::kConvert, carrier, view);

  Pass pass{.views = {std::move(view)},
            .kind = ScanPlan{static_cast<DimensionIndex>(first[1]), PartType(result)}};
  Flow sums = AddDenseTarget(plan, spec, pass);
  plan.passes.push_back(std::move(pass));
  return sums;
}

}  // namespace reaxis
