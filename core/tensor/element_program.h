// An element program makes each element of a tensor from the elements at the same position of its
// operands. Casts, byte order, affine, masks and arithmetic are all instructions of one.
#pragma once

#include <span>
#include <vector>

#include "core/tensor/element_op.h"

namespace reaxis {

struct Instruction {
  // An operand of the program, or the result of an earlier instruction.
  struct Argument {
    bool operator==(const Argument&) const = default;

    bool is_operand;
    int number;
  };

  bool operator==(const Instruction&) const = default;

  ElementOp op;
  DType dtype;  // Of the result.
  absl::InlinedVector<Argument, 4> arguments;
};

// The last instruction gives the result. With none, the result is operand 0 as it is.
using ElementProgram = std::vector<Instruction>;

// The sum of OpCost over the instructions.
inline Index ProgramCost(std::span<const Instruction> program) {
  Index cost = 0;
  for (const Instruction& instruction : program) cost += OpCost(instruction.op, instruction.dtype);
  return cost;
}

}  // namespace reaxis
