// A plan is how one chain runs on inputs of known shapes and kinds: stores, and passes that read
// views of some stores by box and write others. Making one reads no data and can fail; a plan that
// was made fails only on I/O.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "core/ops/resolve.h"
#include "core/ops/step.h"
#include "core/plan/pass.h"
#include "core/tensor/chunk_layout.h"
#include "reaxis/transformer.h"

namespace reaxis {

struct Limits {
  Index memory = kMaxIndex;
  Index spill = kMaxIndex;
  int threads = 1;  // Each needs room for a chunk that it decodes or encodes.
};

// The fields mean what they do in Description.
struct Cost {
  Index passes = 0;
  Index bytes_moved = 0;
  Index memory_bytes = 0;
  Index spill_bytes = 0;
  Index work = 0;
  Index output_bytes = 0;
  Index plan_bytes = 0;  // What the plan itself takes, which `memory_bytes` leaves out.
};

struct ChunkPlan;

struct StorePlan {
  // Scratch is what one stage of a rows pass leaves for the next. Each thread has its own, for the
  // groups of one tile. A store on demand is the result of a gather or a resize that is never
  // written: it is read like a file, and each stretch is made when it is asked for.
  // A decoded store is read in the same way, and is a part of a chunked input.
  enum class Role { kInput, kConstant, kTemporary, kScratch, kOnDemand, kDecoded, kOutput };

  Role role;
  Access access;  // A temporary that is not in memory is a spill file.
  Index size;
  int number = 0;                // Of an input or an output.
  std::vector<std::byte> bytes;  // Of a constant.
  int last_pass = -1;            // That uses it.
  // Of a decoded store, and of an output that is written in chunks.
  std::shared_ptr<ChunkPlan> chunks;
};

// The most memory that the passes of a chain may take to describe. One that needs more is refused.
// Spilling in tiles may add twice as much.
inline constexpr Index kLargestPlan = Index{4} << 20;

struct Plan {
  TensorSpec input;
  std::vector<ResolvedStep> steps;
  std::vector<OutputSpec> outputs;
  std::vector<StorePlan> stores;  // The inputs come first.
  std::vector<Pass> passes;
  Cost cost;
};

// The bytes of running state that a fold needs for one lane of one group.
using StateBytesFunction = Index (*)(const FoldPlan& fold);

struct PlanRequest {
  // The stores are asked only for their kind.
  std::span<const Input> inputs;
  Access sink = Access::kMemory;
  Limits limits;
  StateBytesFunction state_bytes = nullptr;
  // Asked now and then, if given. An error ends the planning.
  std::function<absl::Status()> interrupt;
  // For each input, or for none. Null stands for one that is not chunked.
  std::span<const ChunkLayout* const> input_chunks;
  std::span<const ChunkLayout> output_chunks;  // For each output, or for none.
};

// Any memory limit can be met, down to the few buffers of a one-element box. A plan that has to
// spill more than the spill limit is RESOURCE_EXHAUSTED.
absl::StatusOr<Plan> PlanChain(ResolvedChain chain, const PlanRequest& request);

// `chain` is the one that was planned.
Description Describe(const Chain& chain, const Plan& plan);

}  // namespace reaxis
