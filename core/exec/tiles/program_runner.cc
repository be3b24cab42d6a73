#include "core/exec/tiles/program_runner.h"

#include <algorithm>
#include <cstring>
#include <numeric>

namespace reaxis {
namespace {

// What the operands, the registers and the result of one chunk may take of L1 together.
constexpr Index kChunkBytes = 24 << 10;
// Shorter chunks would spend their time on calls, and longer ones gain nothing.
constexpr Index kShortestChunk = 256;
constexpr Index kLongestChunk = 1024;

KernelCalls FindKernels(const Instruction& instruction, DType first, DType last) {
  const ElementOp op = instruction.op;
  if (op < ElementOp::kTimes) return FindConversion(op, first, instruction.dtype);
  if (op < ElementOp::kAdd) return FindAffine(op, first, last, instruction.dtype);
  return {op < ElementOp::kExp ? FindArithmetic(op, last) : FindFunction(op, last)};
}

// Hands out registers, and takes each back when its value has been read for the last time.
class RegisterPool {
 public:
  int Take(Index width) {
    if (free_.empty()) {
      free_.push_back(static_cast<int>(widths_.size()));
      widths_.push_back(0);
    }
    const int taken = free_.back();
    free_.pop_back();
    widths_[taken] = std::max(widths_[taken], width);
    return taken;
  }
  void Return(int number) { free_.push_back(number); }

  // The widest element that each register holds.
  std::span<const Index> widths() const { return widths_; }

 private:
  absl::InlinedVector<int, 8> free_;
  absl::InlinedVector<Index, 8> widths_;
};

}  // namespace

ProgramRunner::ProgramRunner(std::span<const Instruction> program, std::span<const DType> operands)
    : slots_(operands.size()) {
  const int first_register = static_cast<int>(operands.size());
  absl::InlinedVector<int, 8> reads_left(program.size());
  for (const Instruction& instruction : program) {
    for (const auto [is_operand, number] : instruction.arguments) {
      if (!is_operand) ++reads_left[number];
    }
  }
  const auto dtype_of = [&](Instruction::Argument argument) {
    return argument.is_operand ? operands[argument.number] : program[argument.number].dtype;
  };

  RegisterPool pool;
  absl::InlinedVector<int, 8> results;  // The register of each instruction.
  for (const Instruction& instruction : program) {
    const auto& arguments = instruction.arguments;
    Call call{.result = -1};
    for (const auto [is_operand, number] : arguments) {
      call.arguments.push_back(is_operand ? number : first_register + results[number]);
    }
    for (const KernelCall& loop :
         FindKernels(instruction, dtype_of(arguments.front()), dtype_of(arguments.back()))) {
      const int earlier = call.result;
      call.loop = loop;
      call.result = pool.Take(loop.result_width);
      calls_.emplace_back(call).arguments.resize(loop.arguments);
      if (earlier >= 0) pool.Return(earlier);
      call.arguments[0] = first_register + call.result;
    }
    results.push_back(call.result);
    for (const auto [is_operand, number] : arguments) {
      if (!is_operand && --reads_left[number] == 0) pool.Return(results[number]);
    }
  }

  const Index register_bytes = std::reduce(pool.widths().begin(), pool.widths().end());
  Index bytes = register_bytes;
  for (const DType dtype : operands) {
    bytes += filled_.emplace_back(Filled{ElementSize(dtype)}).width;
  }
  chunk_ = std::clamp(kChunkBytes / bytes / 64 * 64, kShortestChunk, kLongestChunk);
  std::byte* next = memory_.Room(chunk_ * register_bytes);
  for (const Index width : pool.widths()) {
    registers_.push_back(next);
    slots_.push_back({next});
    next += chunk_ * width;
  }
}

const std::byte* ProgramRunner::Fill(int operand, Index count) {
  Filled& filled = filled_[operand];
  const std::byte* value = slots_[operand].data;
  std::byte* room = filled.memory.Room(chunk_ * filled.width + kRepeatPadding);
  if (filled.count < count || std::memcmp(room, value, filled.width) != 0) {
    RepeatValues(value, filled.width, count, 0, count, room);
    filled.count = count;
  }
  return room;
}

void ProgramRunner::Run(Index count, std::byte* result) {
  for (const Call& call : calls_) {
    const KernelCall& loop = call.loop;
    const int* const slots = call.arguments.data();
    bool takes_values = loop.uniform_kernel != nullptr;
    for (int place = 1; place < loop.arguments; ++place) {
      takes_values &= slots_[slots[place]].is_uniform;
    }
    const std::byte* arguments[4];
    for (int place = 0; place < loop.arguments; ++place) {
      const Slot& slot = slots_[slots[place]];
      const bool fills = slot.is_uniform && !(takes_values && place > 0);
      arguments[place] = fills ? Fill(slots[place], count) : slot.data;
    }
    (takes_values ? loop.uniform_kernel : loop.kernel)(
        arguments, &call == &calls_.back() ? result : registers_[call.result],
        count * loop.numbers);
  }
}

}  // namespace reaxis
