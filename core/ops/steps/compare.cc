// The step that measures one tensor against another.
#include <utility>

#include "core/ops/checks.h"
#include "core/ops/lowering.h"
#include "core/ops/name_clash.h"
#include "core/tensor/box.h"
#include "core/tensor/dtype.h"

namespace reaxis {
namespace {

using enum Parameter::Type;
using enum Parameter::Passing;

// The widest dtype that a comparison computes in.
constexpr Index kWidestElement = sizeof(double);

// Broadcasts both tensors to one shape, as NumPy does, and returns the axes to fold.
absl::StatusOr<Indices> PairUp(const Step& step, Value& x, Value& y) {
  if (step.Has("other_axes")) return Invalid("other_axes applies only with all_pairs=true");
  const std::optional<Shape> shape = BroadcastShape(x.shape(), y.shape());
  if (!shape) {
    return Invalid(TensorLabel(step, "other"), " has shape ", y.shape(),
                   ", which does not broadcast with shape ", x.shape(),
                   "; counted from the end, extents must be equal or 1");
  }
  REAXIS_RETURN_IF_ERROR(CheckSize(*shape, kWidestElement));
  x = x.Stretched(*shape);
  y = y.Stretched(*shape);
  return CheckAxisSet(step.Find<Indices>("axes"), *shape);
}

Shape Concatenated(Shape first, const Shape& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

// Gives both tensors the shape [x's kept axes, folded axes, y's kept axes], and returns the axes
// to fold.
absl::StatusOr<Indices> CrossAllPairs(const Step& step, Value& x, Value& y, Index& first_vectors) {
  if (step.Get<bool>("keepdims")) return Invalid("keepdims does not apply with all_pairs=true");
  const auto listed = [&](std::string_view axes, const Value& tensor) {
    return CheckAxes(step.Find<Indices>(axes).value_or(AllAxes(tensor.rank())), tensor.shape());
  };
  const bool has_own_axes = step.Has("other_axes");
  REAXIS_ASSIGN_OR_RETURN(const Indices x_folded, listed("axes", x));
  const absl::StatusOr<Indices> y_listed = listed(has_own_axes ? "other_axes" : "axes", y);
  if (!y_listed.ok()) {
    return Invalid(TensorLabel(step, "other"), ": ", y_listed.status().message(),
                   has_own_axes ? "" : "; other_axes names its own axes");
  }
  const Indices& y_folded = *y_listed;
  const Shape folded = Pick(x.shape(), x_folded);
  if (const Shape other = Pick(y.shape(), y_folded); other != folded) {
    return Invalid("axes ", x_folded, " of shape ", x.shape(), " have extents ", folded,
                   ", but axes ", y_folded, " of ", TensorLabel(step, "other"), " with shape ",
                   y.shape(), " have ", other, "; they must be equal");
  }
  const Indices x_kept = OtherAxes(x_folded, x.rank());
  const Indices y_kept = OtherAxes(y_folded, y.rank());
  first_vectors = ElementCount(Pick(x.shape(), x_kept));
  const Shape y_extents = Pick(y.shape(), y_kept);
  x = x.Transposed(Concatenated(x_kept, x_folded));
  y = y.Transposed(Concatenated(y_folded, y_kept));
  const Shape shape = Concatenated(x.shape(), y_extents);
  REAXIS_RETURN_IF_ERROR(CheckSize(shape, kWidestElement));
  x = x.Reshaped(Concatenated(x.shape(), Shape(y_kept.size(), 1))).Stretched(shape);
  y = y.Stretched(shape);
  Indices axes;
  for (DimensionIndex i = 0; i < Rank(folded); ++i) axes.push_back(Rank(x_kept) + i);
  return axes;
}

// Gives both tensors the dtype that NumPy's x ^ y has, or uint8 for bool.
absl::Status MatchWidths(const Step& step, Lowering& lowering, Value& x, Value& y) {
  for (const DType dtype : {x.dtype(), y.dtype()}) {
    if (IsInteger(dtype) || dtype == DType::kBool) continue;
    return Invalid("bit_hamming takes integers, not ", dtype,
                   "; packbits makes them from bool, and hamming compares whole elements");
  }
  const DType dtype = Promote(x.dtype(), y.dtype());
  if (IsFloat(dtype)) {
    return Invalid("no integer dtype holds both ", x.dtype(), " and the ", y.dtype(), " of ",
                   TensorLabel(step, "other"), "; bit_hamming needs one");
  }
  if (x.dtype() != y.dtype()) {
    lowering.NoteSurprise(Cat("bit_hamming compares ", x.dtype(), " and ", y.dtype(), " as ", dtype,
                              ", in which a negative number has more bits set"));
  }
  for (Value* each : {&x, &y}) *each = each->Converted(IsInteger(dtype) ? dtype : DType::kUint8);
  return absl::OkStatus();
}

absl::Status CheckAccumulate(const Step& step) {
  const std::optional<DType> dtype = step.Find<DType>("accumulate");
  if (!dtype || dtype == DType::kFloat32 || dtype == DType::kFloat64) return absl::OkStatus();
  return Invalid("accumulate is float32 or float64, not ", *dtype,
                 "; integers are summed exactly with either");
}

absl::StatusOr<Results> LowerCompare(const Step& step, Lowering& lowering) {
  const CompareOp op = CompareOpNamed(step.Get<std::string>("op"));
  Value x = lowering.x();
  REAXIS_ASSIGN_OR_RETURN(Value y, lowering.TensorArgument(step, "other"));
  REAXIS_RETURN_IF_ERROR(CheckAccumulate(step));
  if (op == CompareOp::kBitHamming) REAXIS_RETURN_IF_ERROR(MatchWidths(step, lowering, x, y));
  for (const DType dtype : {x.dtype(), y.dtype()}) {
    REAXIS_RETURN_IF_ERROR(ResultType(op, dtype).status());
  }
  if (op == CompareOp::kHamming && IsInteger(x.dtype())) {
    lowering.NoteSurprise(
        "hamming gives the fraction of elements that differ, not a count of bits");
  }
  REAXIS_ASSIGN_OR_RETURN(const DType dtype, ResultType(op, Promote(x.dtype(), y.dtype())));
  Fold fold{.results = {{op, dtype}},
            .compares = true,
            .all_pairs = step.Get<bool>("all_pairs"),
            .may_sum_in_float32 = step.Find<DType>("accumulate") == DType::kFloat32};
  if (!fold.all_pairs) NoteNameClash(x, y, lowering);
  REAXIS_ASSIGN_OR_RETURN(fold.axes, fold.all_pairs ? CrossAllPairs(step, x, y, fold.first_vectors)
                                                    : PairUp(step, x, y));
  REAXIS_ASSIGN_OR_RETURN(const auto results,
                          AddFold(std::move(fold), {x, y}, step.Get<bool>("keepdims")));
  return results[0];
}

}  // namespace

std::vector<StepDefinition> CompareSteps() {
  return {{"compare",
           "Measures against another tensor",
           {{.name = "op",
             .type = kWord,
             .passing = kRequired,
             .noun = "comparison",
             .choices = CompareOpNames()},
            {"other", kTensor, kRequired},
            AxesParameter(),
            {"other_axes", kIntegers},
            FlagParameter("all_pairs"),
            FlagParameter("keepdims"),
            {"accumulate", kDType}},
           LowerCompare}};
}

}  // namespace reaxis
