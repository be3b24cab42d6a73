// The step that folds axes away.
#include <algorithm>
#include <cmath>
#include <utility>

#include "core/ops/checks.h"
#include "core/ops/lowering.h"
#include "core/ops/pattern.h"
#include "core/tensor/dtype.h"

namespace reaxis {
namespace {

using enum Parameter::Type;
using enum Parameter::Passing;

absl::Status CheckOptions(const Step& step, const std::vector<ReduceOp>& ops) {
  if (ops.empty()) return Invalid("no reduction is named; write one, as in reduce(sum)");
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
    return Invalid("ddof applies only to var and std, not to ", OpName(ops[0]));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<Fold::Result>> ResultsOf(const std::vector<ReduceOp>& ops, DType input,
                                                    std::optional<DType> wanted) {
  std::vector<Fold::Result> results;
  for (const ReduceOp op : ops) {
    if (std::ranges::count(results, FoldOp(op), &Fold::Result::op) > 0) {
      return Invalid(OpName(op), " is repeated; each reduction may appear once");
    }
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
  return mask.Reshaped(padded).Stretched(shape);
}

absl::Status CheckGroupsHaveElements(const std::vector<ReduceOp>& ops, const Shape& shape,
                                     const Indices& axes) {
  const auto op = std::ranges::find_if(ops, NeedsAnElement);
  const auto axis = std::ranges::find_if(axes, [&](Index each) { return shape[each] == 0; });
  if (op == ops.end() || axis == axes.end()) return absl::OkStatus();
  return Invalid(OpName(*op), " needs at least one element, but axis ", *axis, " of shape ", shape,
                 " is empty");
}

absl::StatusOr<Results> LowerReduce(const Step& step, Lowering& lowering) {
  const Value& x = lowering.x();
  std::vector<ReduceOp> ops;
  for (const std::string& name : step.Get<std::vector<std::string>>("op")) {
    ops.push_back(ReduceOpNamed(name));
  }
  REAXIS_RETURN_IF_ERROR(CheckOptions(step, ops));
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
  REAXIS_ASSIGN_OR_RETURN(const std::vector<Value> folded,
                          AddFold(std::move(fold), operands, step.Get<bool>("keepdims")));
  Results results;
  for (std::size_t i = 0; i < ops.size(); ++i) {
    const Value value =
        pattern ? folded[i].Transposed(pattern->order).Reshaped(pattern->result) : folded[i];
    results.Add(OpName(ops[i]), value.Converted(dtype.value_or(value.dtype())));
  }
  return results;
}

}  // namespace

std::vector<StepDefinition> ReduceSteps() {
  return {{"reduce",
           "Folds axes away",
           {{.name = "op",
             .type = kWords,
             .passing = kRequired,
             .noun = "reduction",
             .choices = ReduceOpNames(),
             .fields = {"ops"}},
            {"pattern", kText, kOptional},
            SizesParameter(),
            AxesParameter(),
            FlagParameter("keepdims"),
            {"ddof", kReal, kKeyword, 0.0},
            FlagParameter("skip_nan"),
            {"mask", kTensor},
            {"dtype", kDType}},
           LowerReduce}};
}

}  // namespace reaxis
