// What each part of an expression comes to, and NumPy 2's rules for the dtype in which parts meet.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "core/ops/value.h"

namespace reaxis {

// A tensor, or numbers that the text wrote out. Those are weak: they have no dtype of their own,
// and take that of the tensor that they meet.
class Operand {
 public:
  explicit Operand(const Value& value) : Operand(value, value.dtype()) {}

  // The value is in `dtype`, or is a float32 that has not been rounded to it yet.
  Operand(Value value, DType dtype)
      : dtype_(dtype), shape_(value.shape()), value_(std::move(value)) {}

  // There is one number for each element of the shape.
  Operand(Shape shape, std::vector<Number> numbers);
  explicit Operand(const Number& number) : Operand(Shape(), {number}) {}

  bool weak() const { return !value_; }
  const Shape& shape() const { return shape_; }

  // For weak numbers, the dtype that they have alone: bool, a 64-bit integer or float64.
  DType dtype() const { return dtype_; }

  // For an operand that is not weak.
  const Value& tensor() const { return *value_; }

  // Empty unless the operand is weak.
  const std::vector<Number>& numbers() const { return numbers_; }

  // The first weak integer that an integer dtype cannot hold.
  std::optional<Number> OutOfRange(DType dtype) const;

  // The operand cast to `dtype`.
  Value In(DType dtype, Graph& graph) const;

 private:
  DType dtype_;
  Shape shape_;
  std::optional<Value> value_;
  std::vector<Number> numbers_;
};

DType CommonType(std::span<const Operand> operands);

// The dtype that arithmetic on `dtype` is done in: float32 for the narrower floats.
DType WorkingType(DType dtype);

// Whether an integer dtype, or bool, has this value.
bool InRange(Number::Wide value, DType dtype);

}  // namespace reaxis
