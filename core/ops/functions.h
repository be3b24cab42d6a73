// The table of operators and functions of `map`, which work on one element at a time.
#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "core/ops/operand.h"

namespace reaxis {

// One use of a function.
struct Call {
  // The op on the operands, computed in the working type of `dtype`. The result has that dtype.
  absl::StatusOr<Operand> Compute(ElementOp op, DType dtype,
                                  std::span<const Operand> operands) const;

  // The function's op on all the arguments.
  absl::StatusOr<Operand> Compute(DType dtype) const { return Compute(op, dtype, arguments); }

  std::string_view name;
  ElementOp op;
  Graph& graph;
  std::vector<Operand> arguments;  // Those that were given. Their shapes broadcast.
  std::vector<bool> given;         // For each parameter.
};

struct Function {
  std::string_view name;                     // Or the symbol of an operator.
  std::vector<std::string_view> parameters;  // As NumPy names them.
  absl::StatusOr<Operand> (*apply)(const Call& call);
  ElementOp op = ElementOp::kConvert;  // For a function that shares `apply` with others.
  std::size_t optional_count = 0;      // Of the last parameters.
};

// Null if there is none.
const Function* FindFunction(std::string_view name);
const Function& FindOperator(std::string_view symbol, std::size_t operand_count);

std::vector<std::string_view> FunctionNames();

// There is one argument for each parameter, which is absent where it was left out.
absl::StatusOr<Operand> CallFunction(const Function& function, Graph& graph,
                                     std::vector<std::optional<Operand>> arguments);

}  // namespace reaxis
