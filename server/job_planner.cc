#include "server/job_planner.h"

#include <algorithm>
#include <chrono>

#include "core/base/status.h"
#include "core/exec/inputs.h"
#include "core/tensor/shape.h"

namespace reaxis::server {
namespace {

constexpr Index kLeastPlanMemory = 64 << 10;

// A bound on the size of a message that holds all the outputs, in either protocol.
Index WholeReplyBytes(std::span<const OutputSpec> outputs) {
  Index bytes = 64;
  for (const OutputSpec& output : outputs) {
    const Index framing = 32 + std::ssize(output.name) + 9 * std::ssize(output.spec.shape);
    bytes = SaturatingAdd(SaturatingAdd(bytes, framing), DataBytes(output.spec));
  }
  return bytes;
}

Index WholeReplyMemory(std::span<const OutputSpec> outputs) {
  Index bytes = 0;
  for (const OutputSpec& output : outputs) bytes += BufferFootprint(DataBytes(output.spec));
  return bytes;
}

}  // namespace

absl::Status JobPlanner::MakePlan(Job& job, const Interrupt& interrupt) {
  // The log shows an image's pixels, or the bytes of one that cannot be opened.
  const absl::Status opened = OpenImages(job.request.inputs, config_.max_pixels);
  NoteRequest(job.request, job.caller.record());
  REAXIS_RETURN_IF_ERROR(opened);
  REAXIS_RETURN_IF_ERROR(job.slot.AddRequest(job.request.footprint, /*large=*/false));
  REAXIS_RETURN_IF_ERROR(FitPlan(job, interrupt));
  for (const Input& input : job.request.inputs) {
    if (input.store != nullptr) continue;
    job.demand.chunks =
        std::clamp(DataBytes(input.spec), job.demand.chunks, wire::kMaxMessageBytes);
  }
  const Index plan_bytes = job.plan->cost.plan_bytes;
  const bool large = job.request.footprint + plan_bytes > budget_.per_call ||
                     (!job.only_describes && !admission_.IsSmall(job.demand));
  return job.slot.AddRequest(plan_bytes, large);
}

absl::Status JobPlanner::FitPlan(Job& job, const Interrupt& interrupt) {
  // The graph of a long program can take tens of MiB until it is planned, so those take turns.
  // The length is that of the record's text, because typed steps come with no text of their own.
  constexpr std::size_t kLongProgram = 2048;
  constexpr std::chrono::milliseconds kTimeBetweenChecks{20};
  std::unique_lock turn(long_program_, std::defer_lock);
  while (job.caller.record().chain.size() > kLongProgram &&
         !turn.try_lock_for(kTimeBetweenChecks)) {
    REAXIS_RETURN_IF_ERROR(interrupt());
  }
  const wire::Request& request = job.request;
  const Resources largest = admission_.largest();
  const auto plan_with = [&](Index memory) -> absl::Status {
    const Access sink = job.whole_reply ? Access::kMemory : Access::kSequential;
    REAXIS_ASSIGN_OR_RETURN(job.plan,
                            plans_.MakePlan(request.text, *request.chain, request.inputs, sink,
                                            {memory, largest.spill - job.early_spill}, interrupt));
    return CheckLimits(job);
  };
  REAXIS_RETURN_IF_ERROR(plan_with(largest.memory));
  const Index results = job.whole_reply ? WholeReplyMemory(job.plan->outputs) : 0;
  if (job.whole_reply && results > largest.memory - job.plan->cost.memory_bytes) {
    if (results > largest.memory - kLeastPlanMemory) {
      return absl::ResourceExhaustedError(
          Cat("the results would take ", FormatBytes(results), " of memory at once, and ",
              "--memory-limit gives one call ", FormatBytes(largest.memory), "; use ",
              job.whole_reply->alternative));
    }
    REAXIS_RETURN_IF_ERROR(plan_with(largest.memory - results));
  }
  job.demand.memory = job.plan->cost.memory_bytes + results;
  job.demand.spill = job.plan->cost.spill_bytes;
  return absl::OkStatus();
}

absl::Status JobPlanner::CheckLimits(const Job& job) const {
  const Cost& cost = job.plan->cost;
  if (cost.output_bytes > config_.max_output) {
    return absl::ResourceExhaustedError(
        Cat("the results would take ", FormatBytes(cost.output_bytes), ", and --max-output is ",
            FormatBytes(config_.max_output)));
  }
  if (cost.work > config_.max_work) {
    return absl::ResourceExhaustedError(Cat("the chain would take ", cost.work,
                                            " element operations, and --max-work is ",
                                            config_.max_work));
  }
  if (job.whole_reply && WholeReplyBytes(job.plan->outputs) > job.whole_reply->bytes) {
    return absl::ResourceExhaustedError(
        Cat("the results would take ", FormatBytes(cost.output_bytes),
            ", which do not fit one message of ", FormatBytes(job.whole_reply->bytes), "; use ",
            job.whole_reply->alternative));
  }
  return absl::OkStatus();
}

}  // namespace reaxis::server
