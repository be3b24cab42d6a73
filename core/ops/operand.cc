#include "core/ops/operand.h"

#include <algorithm>
#include <utility>

#include "core/tensor/dtype.h"

namespace reaxis {

Operand::Operand(Shape shape, std::vector<Number> numbers)
    : dtype_(DType::kInt64), shape_(std::move(shape)), numbers_(std::move(numbers)) {
  if (numbers_.empty()) return;
  const Number::Kind kind = std::ranges::max(numbers_, {}, &Number::kind).kind;
  if (kind == Number::Kind::kBool) {
    dtype_ = DType::kBool;
  } else if (kind == Number::Kind::kReal) {
    dtype_ = DType::kFloat64;
  } else if (OutOfRange(DType::kInt64) && !OutOfRange(DType::kUint64)) {
    dtype_ = DType::kUint64;
  }
}

std::optional<Number> Operand::OutOfRange(DType dtype) const {
  if (!IsInteger(dtype)) return std::nullopt;
  const auto found = std::ranges::find_if(
      numbers_, [&](const Number& number) { return !InRange(number.integer, dtype); });
  return found == numbers_.end() ? std::nullopt : std::optional(*found);
}

Value Operand::In(DType dtype, Graph& graph) const {
  return value_ ? value_->Converted(dtype) : ConstantOf(graph, {dtype, shape_}, numbers_);
}

DType CommonType(std::span<const Operand> operands) {
  DType common = DType::kBool;
  // Floats go first, for int8 and uint8 each fit float16 though the dtype of both does not.
  for (const bool floats : {true, false}) {
    for (const Operand& operand : operands) {
      if (operand.weak() || IsFloat(operand.dtype()) != floats) continue;
      common = Promote(common, operand.dtype());
    }
  }
  for (const Operand& operand : operands) {
    const bool outranks = IsFloat(operand.dtype()) ? !IsFloat(common) : common == DType::kBool;
    if (operand.weak() && outranks) common = operand.dtype();
  }
  return common;
}

DType WorkingType(DType dtype) {
  return IsFloat(dtype) && dtype != DType::kFloat64 ? DType::kFloat32 : dtype;
}

bool InRange(Number::Wide value, DType dtype) {
  const Number::Wide count = Number::Wide{1}
                             << (dtype == DType::kBool ? 1 : 8 * ElementSize(dtype));
  const Number::Wide lowest = KindOf(dtype) == DTypeKind::kSigned ? -count / 2 : 0;
  return value >= lowest && value < lowest + count;
}

}  // namespace reaxis
