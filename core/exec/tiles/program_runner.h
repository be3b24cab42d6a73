// Runs an element program on one chunk at a time: so few elements that the results of all its
// instructions stay in L1.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "core/exec/tiles/scratch.h"
#include "core/kernels/element/kernels.h"
#include "core/tensor/element_program.h"

namespace reaxis {

// Belongs to one thread.
class ProgramRunner {
 public:
  // The program has at least one instruction, and `operands` are the dtypes of its operands.
  ProgramRunner(std::span<const Instruction> program, std::span<const DType> operands);

  // The most elements that Run takes. A multiple of 64.
  Index chunk() const { return chunk_; }

  // Says where the next call of Run finds the elements of an operand, or one value for them all.
  void SetOperand(int number, const std::byte* elements, bool is_uniform) {
    slots_[number].data = elements;
    slots_[number].is_uniform = is_uniform;
  }

  void Run(Index count, std::byte* result);

 private:
  struct Call {
    KernelCall loop;
    absl::InlinedVector<int, 4> arguments;  // Slots.
    int result;                             // A register, unless this is the last call.
  };

  struct Slot {
    const std::byte* data = nullptr;
    bool is_uniform = false;
  };

  // A chunk that is full of one value, for the kernels that take no single one.
  struct Filled {
    Index width;
    Index count = 0;
    Scratch memory;
  };

  const std::byte* Fill(int operand, Index count);

  absl::InlinedVector<Call, 4> calls_;
  // The operands, and after them the registers, which hold one chunk each.
  absl::InlinedVector<Slot, 8> slots_;
  std::vector<Filled> filled_;  // By operand.
  absl::InlinedVector<std::byte*, 4> registers_;
  Index chunk_;
  Scratch memory_;
};

}  // namespace reaxis
