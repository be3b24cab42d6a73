// The steps that lay tensors end to end.
#include <utility>

#include "core/base/status.h"
#include "core/ops/lowering.h"
#include "core/tensor/dtype.h"

namespace reaxis {
namespace {

Shape WithUnitAxis(Shape shape, DimensionIndex axis) {
  shape.insert(shape.begin() + axis, 1);
  return shape;
}

template <typename... Parts>
absl::Status Mismatch(const TensorName& name, const Draft& other, const Draft& tensor,
                      const Parts&... rule) {
  return Invalid("@", Printable(name), " is ", other.spec(), " but the tensor is ", tensor.spec(),
                 "; ", rule...);
}

absl::StatusOr<Draft> FindPart(const TensorName& name, Lowering& lowering) {
  REAXIS_ASSIGN_OR_RETURN(Draft other, lowering.Find(name));
  if (other.dtype() != lowering.tensor().dtype()) {
    return Mismatch(name, other, lowering.tensor(), "the dtypes must match");
  }
  return other;
}

absl::Status CheckPartCount(const std::vector<TensorName>& others) {
  if (others.size() < kMaxInputs) return absl::OkStatus();
  return Invalid(others.size() + 1, " tensors are too many to join; the most is ", kMaxInputs);
}

}  // namespace

absl::Status Lower(const ConcatStep& step, Lowering& lowering) {
  const Draft& tensor = lowering.tensor();
  REAXIS_RETURN_IF_ERROR(CheckPartCount(step.others));
  REAXIS_ASSIGN_OR_RETURN(const DimensionIndex axis, CheckAxis(step.axis, tensor.shape()));
  if (step.others.empty()) return absl::OkStatus();
  Join join{{lowering.Self().TakeOperand()}, axis};
  TensorSpec result = tensor.spec();
  for (const TensorName& name : step.others) {
    REAXIS_ASSIGN_OR_RETURN(Draft other, FindPart(name, lowering));
    Shape expected = tensor.shape();
    if (other.rank() == tensor.rank()) expected[axis] = other.shape()[axis];
    if (other.shape() != expected) {
      return Mismatch(name, other, tensor, "the shapes may differ only along axis ", axis);
    }
    if (__builtin_add_overflow(result.shape[axis], expected[axis], &result.shape[axis])) {
      return Invalid("the extent of axis ", axis, " overflows: it must stay below 2^63");
    }
    join.parts.push_back(other.TakeOperand());
  }
  lowering.Append(std::move(join), std::move(result));
  return absl::OkStatus();
}

absl::Status Lower(const StackStep& step, Lowering& lowering) {
  Draft& tensor = lowering.tensor();
  REAXIS_RETURN_IF_ERROR(CheckPartCount(step.others));
  REAXIS_ASSIGN_OR_RETURN(const DimensionIndex axis, CheckAxis(step.axis, tensor.shape(), 1));
  const Reshape to_layer{WithUnitAxis(tensor.shape(), axis)};
  if (step.others.empty()) {
    tensor.Add(to_layer);
    return absl::OkStatus();
  }
  Join join{{{Operand::kSelf, {to_layer}}}, axis};
  for (const TensorName& name : step.others) {
    REAXIS_ASSIGN_OR_RETURN(Draft other, FindPart(name, lowering));
    if (other.shape() != tensor.shape()) {
      return Mismatch(name, other, tensor, "the shapes must match");
    }
    other.Add(to_layer);
    join.parts.push_back(other.TakeOperand());
  }
  TensorSpec result{tensor.dtype(), to_layer.shape};
  result.shape[axis] = std::ssize(join.parts);
  lowering.Append(std::move(join), std::move(result));
  return absl::OkStatus();
}

absl::Status Lower(const PutStep& step, Lowering& lowering) {
  const Draft& tensor = lowering.tensor();
  REAXIS_ASSIGN_OR_RETURN(const DimensionIndex axis, CheckAxis(step.axis, tensor.shape()));
  REAXIS_ASSIGN_OR_RETURN(const Index index, CheckIndex(step.index, axis, tensor.shape()));
  REAXIS_ASSIGN_OR_RETURN(Draft value, FindPart(step.value, lowering));
  const Shape slice = Pick(tensor.shape(), OtherAxes({axis}, tensor.rank()));
  const Shape layer = WithUnitAxis(slice, axis);
  if (value.shape() != slice && value.shape() != layer) {
    return Mismatch(step.value, value, tensor, "a slice along axis ", axis, " has shape ", slice);
  }
  value.Add(Reshape{layer});

  Join join{.axis = axis};
  const auto keep = [&](Index start, Index stop) {
    if (start == stop) return;
    join.parts.push_back({Operand::kSelf, {Select{axis, start, 1, stop - start}}});
  };
  keep(0, index);
  join.parts.push_back(value.TakeOperand());
  keep(index + 1, tensor.shape()[axis]);
  lowering.Append(std::move(join), tensor.spec());
  return absl::OkStatus();
}

}  // namespace reaxis
