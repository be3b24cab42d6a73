// The steps that change values and keep the shape.
#include <utility>

#include "core/base/status.h"
#include "core/ops/lowering.h"
#include "core/tensor/dtype.h"

namespace reaxis {
namespace {

absl::Status RefuseComplex(DType dtype) {
  return Invalid("the tensor is ", dtype, "; complex tensors take the layout steps, sum and mean");
}

}  // namespace

absl::Status Lower(const CastStep& step, Lowering& lowering) {
  Draft& tensor = lowering.tensor();
  if (IsComplex(tensor.dtype()) && !IsComplex(step.dtype)) {
    return Invalid("a cast from ", tensor.dtype(), " to ", step.dtype,
                   " would drop the imaginary part; cast to complex64 or complex128");
  }
  tensor.Add(Convert{step.dtype, step.round_to_nearest});
  return absl::OkStatus();
}

absl::Status Lower(const AffineStep& step, Lowering& lowering) {
  Draft& tensor = lowering.tensor();
  const bool scales = !step.scale.empty() || !step.offset.empty();
  const bool standardizes = !step.mean.empty() || !step.std.empty();
  if (scales == standardizes) {
    return Invalid("give scale and offset, or mean and std",
                   scales ? ", but not both kinds" : "; one of a pair is enough");
  }
  if (IsComplex(tensor.dtype())) return RefuseComplex(tensor.dtype());
  if (!IsFloat(tensor.dtype())) {
    return Invalid("the tensor is ", tensor.dtype(),
                   ", but affine takes floats; put cast(float32) before it");
  }
  Affine affine{standardizes, scales ? step.scale : step.std, scales ? step.offset : step.mean};
  if (affine.factor.empty()) affine.factor = {1.0};
  if (affine.term.empty()) affine.term = {scales ? -0.0 : 0.0};  // Keeps the sign of a zero.
  if (affine.factor.size() > 1 || affine.term.size() > 1 || step.axis != AffineStep().axis) {
    REAXIS_ASSIGN_OR_RETURN(affine.axis, CheckAxis(step.axis, tensor.shape()));
    const Index extent = tensor.shape()[affine.axis];
    for (const auto& [name, length] :
         {std::pair(scales ? "scale" : "std", std::ssize(affine.factor)),
          std::pair(scales ? "offset" : "mean", std::ssize(affine.term))}) {
      if (length == 1 || length == extent) continue;
      return Invalid(name, " has ", length, " values, but axis ", step.axis, " of shape ",
                     tensor.shape(), " needs 1 or ", extent);
    }
  }
  tensor.Add(std::move(affine));
  return absl::OkStatus();
}

absl::Status Lower(const NormalizeStep& step, Lowering& lowering) {
  Draft& tensor = lowering.tensor();
  if (IsComplex(tensor.dtype())) return RefuseComplex(tensor.dtype());
  REAXIS_ASSIGN_OR_RETURN(Indices axes, CheckAxisSet(step.axes, tensor.shape()));
  const Shape norms = Pick(tensor.shape(), OtherAxes(axes, tensor.rank()));
  REAXIS_RETURN_IF_ERROR(CheckSize(norms, sizeof(double)));
  if (!IsFloat(tensor.dtype())) tensor.Add(Convert{DType::kFloat64});
  lowering.Append(Normalize{std::move(axes)}, tensor.spec());
  return absl::OkStatus();
}

}  // namespace reaxis
