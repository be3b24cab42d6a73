#include "core/ops/indices.h"

#include "core/tensor/box.h"
#include "core/tensor/dtype.h"

namespace reaxis {

absl::StatusOr<Value> IntegerArgument(const Step& step, std::string_view parameter,
                                      std::string_view noun, Lowering& lowering) {
  REAXIS_ASSIGN_OR_RETURN(Value value, lowering.TensorArgument(step, parameter));
  if (IsInteger(value.dtype())) return value;
  return Invalid("the ", noun, " ", TensorLabel(step, parameter), " are ", value.dtype(),
                 "; they must be integers",
                 IsFloat(value.dtype())
                     ? Cat(", such as cast(", TensorLabel(step, parameter), ", int64)")
                     : "");
}

absl::Status AppendExtremes(const Value& indices, std::vector<Value>& operands) {
  if (ElementCount(indices.shape()) == 0) return absl::OkStatus();
  const DType wide = indices.dtype() == DType::kUint64 ? DType::kUint64 : DType::kInt64;
  const Fold fold{.results = {{ReduceOp::kMin, wide}, {ReduceOp::kMax, wide}},
                  .axes = AllAxes(indices.rank())};
  REAXIS_ASSIGN_OR_RETURN(const std::vector<Value> extremes,
                          AddFold(fold, {indices}, /*keepdims=*/false));
  operands.insert(operands.end(), extremes.begin(), extremes.end());
  return absl::OkStatus();
}

}  // namespace reaxis
