// The step that folds axes away.
#include <algorithm>
#include <cmath>
#include <utility>

#include "core/ops/checks.h"
#include "core/ops/labels.h"
#include "core/ops/lowering.h"
#include "core/ops/name_clash.h"
#include "core/ops/order.h"
#include "core/ops/pattern.h"
#include "core/tensor/dtype.h"

namespace reaxis {
namespace {

using enum Parameter::Type;
using enum Parameter::Passing;

std::vector<double> QuantilesOf(const Step& step) {
  const std::optional<double> one = step.Find<double>("q");
  return one ? std::vector{*one} : step.Get<std::vector<double>>("q");
}

absl::Status CheckQuantiles(const Step& step, const std::vector<std::string>& names) {
  // Enough for any table of quantiles, and few enough to search for them all at once.
  constexpr std::size_t kMaxQuantiles = 1 << 14;
  const std::vector<double> quantiles = QuantilesOf(step);
  if (std::ranges::count(names, kQuantileName) == 0) {
    return step.Has("q") ? Invalid("q applies only to quantile, not to ", names[0])
                         : absl::OkStatus();
  }
  if (quantiles.empty()) return Invalid("quantile needs q, as in reduce(quantile, q=0.9)");
  if (quantiles.size() > kMaxQuantiles) {
    return Invalid("q has ", quantiles.size(), " values; it may have at most ", kMaxQuantiles);
  }
  for (const double q : quantiles) {
    if (!(q >= 0 && q <= 1)) return Invalid("q is ", q, "; it must be from 0 to 1");
  }
  return absl::OkStatus();
}

// `ops` are the folds among `names`.
absl::Status CheckOptions(const Step& step, const std::vector<std::string>& names,
                          const std::vector<ReduceOp>& ops) {
  if (names.empty()) return Invalid("no reduction is named; write one, as in reduce(sum)");
  for (auto name = names.begin(); name != names.end(); ++name) {
    if (std::find(names.begin(), name, *name) == name) continue;
    return Invalid(*name, " is repeated; each reduction may appear once");
  }
  if (!step.Has("pattern")) {
    if (step.Has("sizes")) return Invalid("the sizes of axes apply only to a pattern");
  } else if (step.Has("axes")) {
    return Invalid("give a pattern or axes, not both");
  } else if (step.Get<bool>("keepdims")) {
    return Invalid("keepdims does not apply to a pattern; write 1 where an axis should stay");
  }
  const auto ddof = step.Get<double>("ddof");
  if (!std::isfinite(ddof)) return Invalid("ddof is ", ddof, "; it must be finite");
  if (ddof != 0 && std::ranges::none_of(ops, TakesDdof)) {
    return Invalid("ddof applies only to var and std, not to ", names[0]);
  }
  return CheckQuantiles(step, names);
}

absl::StatusOr<std::vector<Fold::Result>> ResultsOf(const std::vector<ReduceOp>& ops, DType input,
                                                    std::optional<DType> wanted) {
  std::vector<Fold::Result> results;
  for (const ReduceOp op : ops) {
    REAXIS_ASSIGN_OR_RETURN(const DType natural, ResultType(op, input));
    const DType dtype = wanted.value_or(natural);
    if (IsComplex(natural) && !IsComplex(dtype)) {
      return Invalid("dtype=", dtype, " would drop the imaginary part of ", natural,
                     "; give complex64 or complex128");
    }
    // A real result becomes complex by a conversion after the fold.
    results.push_back({op, IsComplex(natural) ? dtype : PartType(dtype)});
  }
  return results;
}

// The mask, stretched to the shape of the tensor.
absl::StatusOr<Value> FindMask(const Step& step, Lowering& lowering) {
  const Shape& shape = lowering.x().shape();
  REAXIS_ASSIGN_OR_RETURN(const Value mask, lowering.TensorArgument(step, "mask"));
  if (IsComplex(mask.dtype())) {
    return Invalid("the mask ", TensorLabel(step, "mask"), " is ", mask.dtype(),
                   "; it must be real");
  }
  bool fits = mask.rank() <= Rank(shape);
  for (DimensionIndex axis = 0; fits && axis < mask.rank(); ++axis) {
    fits = mask.shape()[axis] == shape[axis] || mask.shape()[axis] == 1;
  }
  if (!fits) {
    return Invalid("the mask ", TensorLabel(step, "mask"), " has shape ", mask.shape(),
                   ", which must match the leading extents of shape ", shape);
  }
  Shape padded = mask.shape();
  padded.resize(shape.size(), 1);
  REAXIS_RETURN_IF_ERROR(CheckSize(shape, ElementSize(mask.dtype())));
  const Value lined_up = mask.Reshaped(padded);
  NoteNameClash(lowering.x(), lined_up, lowering);
  return lined_up.Stretched(shape);
}

absl::Status CheckGroupsHaveElements(const std::vector<ReduceOp>& ops, const Shape& shape,
                                     const Indices& axes) {
  const auto op = std::ranges::find_if(ops, NeedsAnElement);
  const auto axis = std::ranges::find_if(axes, [&](Index each) { return shape[each] == 0; });
  if (op == ops.end() || axis == axes.end()) return absl::OkStatus();
  return Invalid(OpName(*op), " needs at least one element, but axis ", *axis, " of shape ", shape,
                 " is empty");
}

// The median or the quantiles. A list of those has an axis in front of the ones that a fold leaves.
absl::StatusOr<Value> OrderStatistic(std::string_view name, const Step& step,
                                     const std::vector<Value>& operands, const Indices& axes,
                                     const std::optional<Labels>& labels) {
  const Value& x = operands[0];
  if (IsComplex(x.dtype())) {
    return Invalid(name, " does not take ", x.dtype(), ", which has no order");
  }
  const bool is_median = name == kMedianName;
  const DType natural = IsFloat(x.dtype()) ? x.dtype() : DType::kFloat64;
  const Quantiles quantiles{.q = is_median ? std::vector{0.5} : QuantilesOf(step),
                            .is_median = is_median,
                            .skip_nan = step.Get<bool>("skip_nan"),
                            .dtype = PartType(step.Find<DType>("dtype").value_or(natural))};
  REAXIS_ASSIGN_OR_RETURN(const Value value,
                          labels ? AddQuantilesByLabels(quantiles, *labels, operands)
                                 : AddQuantiles(quantiles, operands, axes));
  Shape shape = value.shape();
  if (step.Get<bool>("keepdims") && !labels) {
    for (const Index axis : axes) shape.insert(shape.begin() + 1 + axis, 1);
  }
  if (is_median || step.Find<double>("q")) shape.erase(shape.begin());
  return value.Reshaped(shape);
}

// A reduction's result as the pattern's right side has it. An axis of quantiles stays in front.
Value Arranged(const Value& value, BoundPattern pattern) {
  if (value.rank() > Rank(pattern.order)) {
    for (Index& axis : pattern.order) ++axis;
    pattern.order.insert(pattern.order.begin(), 0);
    pattern.result.insert(pattern.result.begin(), value.shape()[0]);
  }
  return value.Transposed(pattern.order).Reshaped(pattern.result);
}

// Those of a result of `rank`, from the tensor whose axes are folded. Quantiles may add an axis in
// front.
AxisLabels FoldedLabels(const Value& x, const Indices& axes, const std::optional<Labels>& labels,
                        bool keepdims, DimensionIndex rank) {
  Indices sources;
  for (DimensionIndex axis = 0; axis < x.rank(); ++axis) {
    if (labels && axis == labels->axis) {
      sources.push_back(kNoSource);
    } else if (keepdims || std::ranges::count(axes, axis) == 0) {
      sources.push_back(axis);
    }
  }
  sources.insert(sources.begin(), rank - Rank(sources), kNoSource);
  return PickLabels(Resampled(x.labels(), axes), sources);
}

absl::StatusOr<Results> LowerReduce(const Step& step, Lowering& lowering) {
  const Value& x = lowering.x();
  std::vector<ReduceOp> ops;
  const auto names = step.Get<std::vector<std::string>>("op");
  for (const std::string& name : names) {
    if (!IsOrderStatistic(name)) ops.push_back(ReduceOpNamed(name));
  }
  REAXIS_RETURN_IF_ERROR(CheckOptions(step, names, ops));
  const std::optional<DType> dtype = step.Find<DType>("dtype");
  Fold fold{.masked = step.Has("mask"),
            .skip_nan = step.Get<bool>("skip_nan") && IsFloat(PartType(x.dtype())),
            .ddof = step.Get<double>("ddof")};
  REAXIS_ASSIGN_OR_RETURN(fold.results, ResultsOf(ops, x.dtype(), dtype));
  std::vector<Value> operands = {x};
  if (fold.masked) {
    REAXIS_ASSIGN_OR_RETURN(operands.emplace_back(), FindMask(step, lowering));
  }
  std::optional<BoundPattern> pattern;
  if (step.Has("pattern")) {
    REAXIS_ASSIGN_OR_RETURN(pattern,
                            BindPattern(PatternKind::kReduce, step.Get<std::string>("pattern"),
                                        step.Get<std::vector<AxisSize>>("sizes"), x.spec()));
    fold.axes = pattern->reduced;
    for (Value& operand : operands) {
      REAXIS_RETURN_IF_ERROR(CheckSize(pattern->split, ElementSize(operand.dtype())));
      operand = operand.Reshaped(pattern->split);
    }
  } else {
    REAXIS_ASSIGN_OR_RETURN(fold.axes, CheckAxisSet(step.Find<Indices>("axes"), x.shape()));
  }
  REAXIS_RETURN_IF_ERROR(CheckGroupsHaveElements(ops, operands[0].shape(), fold.axes));
  const Indices axes = fold.axes;
  REAXIS_ASSIGN_OR_RETURN(const std::optional<Labels> labels, FindLabels(step, lowering, axes));
  std::vector<Value> folded;
  if (!ops.empty()) {
    REAXIS_ASSIGN_OR_RETURN(
        folded, labels ? AddFoldByLabels(std::move(fold), *labels, operands)
                       : AddFold(std::move(fold), operands, step.Get<bool>("keepdims")));
  }
  Results results;
  auto next_folded = folded.begin();
  for (const std::string& name : names) {
    REAXIS_ASSIGN_OR_RETURN(Value value, IsOrderStatistic(name)
                                             ? OrderStatistic(name, step, operands, axes, labels)
                                             : *next_folded++);
    const bool keepdims = step.Get<bool>("keepdims");
    if (labels) value = PutLabelsInPlace(value, *labels, keepdims);
    value = value.Labelled(FoldedLabels(operands[0], axes, labels, keepdims, value.rank()));
    if (pattern) value = Arranged(value, *pattern);
    results.Add(name, value.Converted(dtype.value_or(value.dtype())));
  }
  return results;
}

}  // namespace

std::vector<StepDefinition> ReduceSteps() {
  return {
      {"reduce",
       "Folds axes away",
       {{.name = "op",
         .type = kWords,
         .passing = kRequired,
         .noun = "reduction",
         .choices = ReductionNames(),
         .fields = {"ops"}},
        {"pattern", kText, kOptional},
        SizesParameter(),
        AxesParameter(),
        FlagParameter("keepdims"),
        {"ddof", kReal, kKeyword, 0.0},
        FlagParameter("skip_nan"),
        {"mask", kTensor},
        {.name = "by", .type = kTensor, .yields_to_pattern = true},
        {.name = "groups", .type = kInteger, .yields_to_pattern = true},
        {"dtype", kDType},
        {.name = "q", .type = kRealOrReals, .fields = {"q", "q_list"}, .yields_to_pattern = true}},
       LowerReduce}};
}

}  // namespace reaxis
