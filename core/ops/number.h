// Numbers written in a chain. They have no dtype, and compute as Python's do.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/ops/term.h"
#include "reaxis/tensor.h"

namespace reaxis {

struct Number {
  // Holds both int64 and uint64. An integer beyond it becomes a real number.
  __extension__ using Wide = __int128;

  // Ordered, so that two numbers meet in the later of their kinds.
  enum class Kind { kBool, kInteger, kReal };

  static Number Bool(bool value) { return {Kind::kBool, value ? 1.0 : 0.0, value ? 1 : 0}; }
  static Number Integer(Wide value) { return {Kind::kInteger, static_cast<double>(value), value}; }
  static Number Real(double value) { return {Kind::kReal, value}; }

  bool operator==(const Number&) const = default;

  Kind kind = Kind::kInteger;
  double real = 0;   // Set for every kind.
  Wide integer = 0;  // Set unless the kind is kReal.
};

// The shortest text that reads back as the same number.
std::string ToText(const Number& number);
std::string RealText(double real);

// The value of digits, or of a name such as inf or True.
std::optional<Number> Literal(const Term& term);

// The result of a sign or "~", and of a binary operator. They fail where Python's would.
absl::StatusOr<Number> Operate(std::string_view symbol, const Number& operand);
absl::StatusOr<Number> Operate(std::string_view symbol, const Number& left, const Number& right);

// Gives the shape of the tensor that a term stands for.
using ShapeOf = absl::FunctionRef<absl::StatusOr<Shape>(const Term& tensor)>;

// Whether the term has a ".shape" in it.
bool UsesExtents(const Term& term);

// Whether the term has the form of arithmetic on numbers and extents, such as x.shape[0] // 3.
bool IsArithmetic(const Term& term);

// Its value, if it has that form.
absl::StatusOr<Number> Calculate(const Term& term, ShapeOf shape_of);

}  // namespace reaxis
