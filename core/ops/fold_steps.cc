// The steps that fold axes away: reduce and compare.
#include <algorithm>
#include <cmath>
#include <utility>

#include "core/base/status.h"
#include "core/ops/lowering.h"
#include "core/ops/pattern.h"
#include "core/tensor/dtype.h"

namespace reaxis {
namespace {

// The widest dtype that a comparison computes in.
constexpr Index kWidestElement = sizeof(double);

absl::Status AppendFold(Fold fold, bool keepdims, Lowering& lowering) {
  Shape with_unit_axes = lowering.tensor().shape();
  TensorSpec result{fold.results[0].dtype,
                    Pick(with_unit_axes, OtherAxes(fold.axes, Rank(with_unit_axes)))};
  // A later reshape could hide an overflow here behind an extent of 0.
  for (const Fold::Result& each : fold.results) {
    REAXIS_RETURN_IF_ERROR(CheckSize(result.shape, ElementSize(each.dtype)));
  }
  for (const Index axis : fold.axes) with_unit_axes[axis] = 1;
  lowering.Append(std::move(fold), std::move(result));
  if (keepdims) lowering.tensor().Add(Reshape{std::move(with_unit_axes)});
  return absl::OkStatus();
}

absl::Status CheckOptions(const ReduceStep& step) {
  if (step.ops.empty()) return Invalid("no reduction is named; write one, as in reduce(sum)");
  if (step.pattern.empty()) {
    if (!step.sizes.empty()) return Invalid("the sizes of axes apply only to a pattern");
  } else if (step.axes) {
    return Invalid("give a pattern or axes, not both");
  } else if (step.keepdims) {
    return Invalid("keepdims does not apply to a pattern; write 1 where an axis should stay");
  }
  if (!std::isfinite(step.ddof)) return Invalid("ddof is ", step.ddof, "; it must be finite");
  if (step.ddof != 0 && std::ranges::none_of(step.ops, TakesDdof)) {
    return Invalid("ddof applies only to var and std, not to ", OpName(step.ops[0]));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<Fold::Result>> ResultsOf(const ReduceStep& step, DType input) {
  std::vector<Fold::Result> results;
  for (const ReduceOp op : step.ops) {
    if (std::ranges::count(results, FoldOp(op), &Fold::Result::op) > 0) {
      return Invalid(OpName(op), " is repeated; each reduction may appear once");
    }
    REAXIS_ASSIGN_OR_RETURN(const DType natural, ResultType(op, input));
    const DType dtype = step.dtype.value_or(natural);
    if (IsComplex(natural) && !IsComplex(dtype)) {
      return Invalid("dtype=", dtype, " would drop the imaginary part of ", natural,
                     "; give complex64 or complex128");
    }
    // A real result becomes complex by an edit after the fold.
    results.push_back({op, IsComplex(natural) ? dtype : PartType(dtype)});
  }
  return results;
}

// The mask, stretched to the shape of the tensor.
absl::StatusOr<Draft> FindMask(const TensorName& name, Lowering& lowering) {
  const Shape& shape = lowering.tensor().shape();
  REAXIS_ASSIGN_OR_RETURN(Draft mask, lowering.Find(name));
  if (IsComplex(mask.dtype())) {
    return Invalid("the mask @", Printable(name), " is ", mask.dtype(), "; it must be real");
  }
  bool fits = mask.rank() <= Rank(shape);
  for (DimensionIndex axis = 0; fits && axis < mask.rank(); ++axis) {
    fits = mask.shape()[axis] == shape[axis] || mask.shape()[axis] == 1;
  }
  if (!fits) {
    return Invalid("the mask @", Printable(name), " has shape ", mask.shape(),
                   ", which must match the leading extents of shape ", shape);
  }
  Shape padded = mask.shape();
  padded.resize(shape.size(), 1);
  mask.Add(Reshape{std::move(padded)});
  mask.Add(Broadcast{shape});
  return mask;
}

absl::Status CheckGroupsHaveElements(const ReduceStep& step, const Shape& shape,
                                     const Indices& axes) {
  const auto op = std::ranges::find_if(step.ops, NeedsAnElement);
  const auto axis = std::ranges::find_if(axes, [&](Index each) { return shape[each] == 0; });
  if (op == step.ops.end() || axis == axes.end()) return absl::OkStatus();
  return Invalid(OpName(*op), " needs at least one element, but axis ", *axis, " of shape ", shape,
                 " is empty");
}

// Broadcasts both tensors to one shape, as NumPy does, and returns the axes to fold.
absl::StatusOr<Indices> PairUp(const CompareStep& step, Draft& x, Draft& y) {
  if (step.other_axes) return Invalid("other_axes applies only with all_pairs=true");
  const DimensionIndex rank = std::max(x.rank(), y.rank());
  const auto padded = [&](Shape shape) {
    shape.insert(shape.begin(), rank - Rank(shape), 1);
    return shape;
  };
  Shape shape = padded(x.shape());
  const Shape other = padded(y.shape());
  for (DimensionIndex axis = 0; axis < rank; ++axis) {
    if (shape[axis] == 1) shape[axis] = other[axis];
    if (other[axis] == shape[axis] || other[axis] == 1) continue;
    return Invalid("@", Printable(step.other), " has shape ", y.shape(),
                   ", which does not broadcast with shape ", x.shape(),
                   "; counted from the end, extents must be equal or 1");
  }
  REAXIS_RETURN_IF_ERROR(CheckSize(shape, kWidestElement));
  for (Draft* tensor : {&x, &y}) {
    tensor->Add(Reshape{padded(tensor->shape())});
    tensor->Add(Broadcast{shape});
  }
  return CheckAxisSet(step.axes, shape);
}

Shape Concatenated(Shape first, const Shape& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

// Gives both tensors the shape [x's kept axes, folded axes, y's kept axes], and returns the axes
// to fold.
absl::StatusOr<Indices> CrossAllPairs(const CompareStep& step, Draft& x, Draft& y) {
  if (step.keepdims) return Invalid("keepdims does not apply with all_pairs=true");
  const auto listed = [](const std::optional<Indices>& axes, const Draft& tensor) {
    return CheckAxes(axes ? *axes : AllAxes(tensor.rank()), tensor.shape());
  };
  REAXIS_ASSIGN_OR_RETURN(const Indices x_folded, listed(step.axes, x));
  const absl::StatusOr<Indices> y_listed = listed(step.other_axes ? step.other_axes : step.axes, y);
  if (!y_listed.ok()) {
    return Invalid("@", Printable(step.other), ": ", y_listed.status().message(),
                   step.other_axes ? "" : "; other_axes names its own axes");
  }
  const Indices& y_folded = *y_listed;
  const Shape folded = Pick(x.shape(), x_folded);
  if (const Shape other = Pick(y.shape(), y_folded); other != folded) {
    return Invalid("axes ", x_folded, " of shape ", x.shape(), " have extents ", folded,
                   ", but axes ", y_folded, " of @", Printable(step.other), " with shape ",
                   y.shape(), " have ", other, "; they must be equal");
  }
  const Indices x_kept = OtherAxes(x_folded, x.rank());
  const Indices y_kept = OtherAxes(y_folded, y.rank());
  const Shape y_extents = Pick(y.shape(), y_kept);
  x.Add(Transpose{Concatenated(x_kept, x_folded)});
  y.Add(Transpose{Concatenated(y_folded, y_kept)});
  const Shape shape = Concatenated(x.shape(), y_extents);
  REAXIS_RETURN_IF_ERROR(CheckSize(shape, kWidestElement));
  x.Add(Reshape{Concatenated(x.shape(), Shape(y_kept.size(), 1))});
  y.Add(Reshape{Concatenated(Shape(x_kept.size(), 1), y.shape())});
  x.Add(Broadcast{shape});
  y.Add(Broadcast{shape});
  Indices axes;
  for (DimensionIndex i = 0; i < Rank(folded); ++i) axes.push_back(Rank(x_kept) + i);
  return axes;
}

}  // namespace

absl::Status Lower(const ReduceStep& step, Lowering& lowering) {
  Draft& tensor = lowering.tensor();
  REAXIS_RETURN_IF_ERROR(CheckOptions(step));
  Fold fold{.skip_nan = step.skip_nan && IsFloat(PartType(tensor.dtype())), .ddof = step.ddof};
  REAXIS_ASSIGN_OR_RETURN(fold.results, ResultsOf(step, tensor.dtype()));
  std::optional<Draft> mask;
  if (!step.mask.empty()) {
    REAXIS_ASSIGN_OR_RETURN(mask, FindMask(step.mask, lowering));
  }
  std::optional<BoundPattern> pattern;
  if (step.pattern.empty()) {
    REAXIS_ASSIGN_OR_RETURN(fold.axes, CheckAxisSet(step.axes, tensor.shape()));
  } else {
    REAXIS_ASSIGN_OR_RETURN(
        pattern, BindPattern(PatternKind::kReduce, step.pattern, step.sizes, tensor.spec()));
    fold.axes = pattern->reduced;
    tensor.Add(Reshape{pattern->split});
    if (mask) mask->Add(Reshape{pattern->split});
  }
  REAXIS_RETURN_IF_ERROR(CheckGroupsHaveElements(step, tensor.shape(), fold.axes));
  if (mask) {
    REAXIS_RETURN_IF_ERROR(CheckSize(mask->shape(), ElementSize(mask->dtype())));
    fold.mask = mask->TakeOperand();
  }
  REAXIS_RETURN_IF_ERROR(AppendFold(std::move(fold), step.keepdims, lowering));
  if (pattern) {
    tensor.Add(Transpose{std::move(pattern->order)});
    tensor.Add(Reshape{std::move(pattern->result)});
  }
  if (step.dtype) tensor.Add(Convert{*step.dtype});
  return absl::OkStatus();
}

absl::Status Lower(const CompareStep& step, Lowering& lowering) {
  Draft& x = lowering.tensor();
  REAXIS_ASSIGN_OR_RETURN(Draft y, lowering.Find(step.other));
  for (const DType dtype : {x.dtype(), y.dtype()}) {
    REAXIS_RETURN_IF_ERROR(ResultType(step.op, dtype).status());
  }
  REAXIS_ASSIGN_OR_RETURN(const DType dtype, ResultType(step.op, Promote(x.dtype(), y.dtype())));
  Fold fold{.results = {{step.op, dtype}}, .all_pairs = step.all_pairs};
  REAXIS_ASSIGN_OR_RETURN(fold.axes,
                          step.all_pairs ? CrossAllPairs(step, x, y) : PairUp(step, x, y));
  fold.other = y.TakeOperand();
  return AppendFold(std::move(fold), step.keepdims, lowering);
}

}  // namespace reaxis
