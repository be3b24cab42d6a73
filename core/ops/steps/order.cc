// The steps that go along one axis: sorts, the best few, and running sums.
#include "core/ops/order.h"

#include "core/ops/checks.h"
#include "core/ops/lowering.h"
#include "core/tensor/dtype.h"

namespace reaxis {
namespace {

using enum Parameter::Type;
using enum Parameter::Passing;

absl::StatusOr<DimensionIndex> OrderedAxis(const Step& step, const Value& x) {
  if (IsComplex(x.dtype())) return Invalid("the tensor is ", x.dtype(), ", which has no order");
  return CheckAxis(step.Get<Index>("axis"), x.shape());
}

template <bool kGivesIndices>
absl::StatusOr<Results> LowerSort(const Step& step, Lowering& lowering) {
  const Value& x = lowering.x();
  REAXIS_ASSIGN_OR_RETURN(const DimensionIndex axis, OrderedAxis(step, x));
  const Sorting sorting{.keep = x.shape()[axis],
                        .descending = step.Get<bool>("descending"),
                        .gives_values = !kGivesIndices,
                        .gives_indices = kGivesIndices};
  REAXIS_ASSIGN_OR_RETURN(const std::vector<Value> results, AddSorting(sorting, x, axis));
  return results[0].Labelled(Resampled(x.labels(), {axis}));
}

absl::StatusOr<Results> LowerTopk(const Step& step, Lowering& lowering) {
  const Value& x = lowering.x();
  REAXIS_ASSIGN_OR_RETURN(const DimensionIndex axis, OrderedAxis(step, x));
  const auto k = step.Get<Index>("k");
  if (k < 0 || k > x.shape()[axis]) {
    return Invalid("k is ", k, "; for axis ", axis, " of shape ", x.shape(),
                   " it must be from 0 to ", x.shape()[axis]);
  }
  const Sorting sorting{.keep = k, .descending = step.Get<bool>("largest"), .gives_indices = true};
  REAXIS_ASSIGN_OR_RETURN(const std::vector<Value> best, AddSorting(sorting, x, axis));
  const AxisLabels labels = Resampled(x.labels(), {axis});
  Results results;
  results.Add("values", best[0].Labelled(labels));
  results.Add("indices", best[1].Labelled(labels));
  return results;
}

absl::StatusOr<Results> LowerCumsum(const Step& step, Lowering& lowering) {
  Value x = lowering.x();
  if (!step.Has("axis") && x.rank() > 1) {
    return Invalid("give an axis of shape ", x.shape(),
                   ", as in cumsum(axis=0); to flatten it as NumPy does, put reshape(-1) first");
  }
  if (x.rank() == 0) x = x.Reshaped({1});
  REAXIS_ASSIGN_OR_RETURN(const DimensionIndex axis, CheckAxis(step.Get<Index>("axis"), x.shape()));
  REAXIS_ASSIGN_OR_RETURN(const DType dtype, ResultType(ReduceOp::kSum, x.dtype()));
  // The sums are made in 64 bits, for each part of a complex number.
  REAXIS_RETURN_IF_ERROR(CheckSize(x.shape(), IsComplex(dtype) ? 16 : 8));
  const std::span<const Index> shape = x.shape();
  if (ElementCount(shape) == 0 || shape[axis] == 1) return x.Converted(dtype);
  const Shape matrices = {ElementCount(shape.first(axis)), shape[axis],
                          ElementCount(shape.subspan(axis + 1))};
  return Derive(RunningSum{}, {x.Reshaped(matrices)}, {dtype, matrices})
      .Reshaped(x.shape())
      .Labelled(x.labels());
}

}  // namespace

std::vector<StepDefinition> OrderSteps() {
  return {
      {"sort",
       "Sorts along an axis",
       {AxisParameter(-1), FlagParameter("descending")},
       LowerSort<false>},
      {"argsort",
       "Gives the indices that sort along an axis",
       {AxisParameter(-1), FlagParameter("descending")},
       LowerSort<true>},
      {"topk",
       "Gives the k largest along an axis, and their indices",
       {{"k", kInteger, kRequired}, AxisParameter(-1), FlagParameter("largest", true)},
       LowerTopk},
      {"cumsum", "Gives the running sums along an axis", {AxisParameter({})}, LowerCumsum},
  };
}

}  // namespace reaxis
