#include "server/job_runner.h"

#include <malloc.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <new>
#include <utility>

#include "core/base/status.h"
#include "core/exec/inputs.h"
#include "core/io/memory.h"
#include "core/ops/chain_text.h"
#include "core/tensor/dtype.h"
#include "core/tensor/shape.h"
#include "server/log.h"
#include "wire/retryable.h"

namespace reaxis::server {
namespace {

constexpr Index kLeastPlanMemory = 64 << 10;

// A bound on the size of a message that holds all the outputs, in either protocol.
Index WholeReplyBytes(std::span<const OutputSpec> outputs) {
  Index bytes = 64;
  for (const auto& [name, spec] : outputs) {
    const Index framing = 32 + std::ssize(name) + 9 * std::ssize(spec.shape);
    bytes = SaturatingAdd(SaturatingAdd(bytes, framing), DataBytes(spec));
  }
  return bytes;
}

Index WholeReplyMemory(std::span<const OutputSpec> outputs) {
  Index bytes = 0;
  for (const OutputSpec& output : outputs) bytes += BufferFootprint(DataBytes(output.spec));
  return bytes;
}

}  // namespace

JobRunner::JobRunner(const Config& config, const Budget& budget, std::optional<Token> token)
    : config_(config),
      budget_(budget),
      token_(token),
      executor_(
          {.threads = config.threads, .memory_limit = budget.plans, .spill_dir = config.spill_dir}),
      limiter_(budget),
      admission_({budget.plans, budget.chunks, config.spill_limit}),
      message_room_(budget.kserve_room, budget.kserve_message),
      metrics_(config, budget, limiter_, admission_),
      pipelines_(config_, admission_, executor_.pool(), metrics_),
      watchdog_(
          config.stall_timeout, [this] { ReturnMemoryNearTheBound(); },
          [this] { ReturnMemory(); }) {}

absl::Status JobRunner::Serve(wire::Method method, Stream& stream,
                              absl::FunctionRef<absl::Status(Job&)> adapter) {
  CallRecord record = StartRecord(method, stream);
  CallLimiter::Slot slot(limiter_);
  try {
    record.status = Open(stream, slot);
    if (record.status.ok()) {
      Caller caller(stream, config_, watchdog_, record);
      Job job{caller, slot};
      record.status = adapter(job);
    }
  } catch (const std::bad_alloc&) {
    record.status = wire::Busy("the server's machine is out of memory; retry later");
  }
  stream.AddTrailer(wire::kRequestIdKey, record.id);
  if (absl::IsResourceExhausted(record.status)) {
    stream.AddTrailer(wire::kRetryableKey, wire::IsBusy(record.status) ? "true" : "false");
  }
  Account(record);
  return record.status;
}

absl::Status JobRunner::ReadRequest(Job& job, absl::FunctionRef<absl::Status(wire::Rope)> use) {
  wire::Summary& times = job.caller.record().times;
  const Clock::time_point arrival = Clock::now();
  const CallLimiter::ReadPermit permit(limiter_);
  times.queue += Clock::now() - arrival;
  REAXIS_ASSIGN_OR_RETURN(wire::Rope message, job.caller.ReadRequest());
  const Stopwatch planning(times.compute);
  return use(std::move(message));
}

absl::Status JobRunner::ReadLargeRequest(Job& job, MessageRoom::Claim& claim,
                                         absl::FunctionRef<absl::Status(wire::Rope)> use) {
  wire::Summary& times = job.caller.record().times;
  {
    const Stopwatch queueing(times.queue);
    REAXIS_RETURN_IF_ERROR(claim.Wait(config_.queue_timeout, Interrupt(job, Phase::kDraining)));
  }
  REAXIS_ASSIGN_OR_RETURN(wire::Rope message, job.caller.ReadRequest());
  claim.Hold(message.size());
  const Stopwatch planning(times.compute);
  const CallLimiter::ReadPermit permit(limiter_);
  return use(std::move(message));
}

absl::Status JobRunner::Bind(Job& job, wire::Request& request) {
  job.own_inputs = request.inputs.size();
  const std::shared_ptr<const PipelineFolder> folder = pipelines_.current();
  if (!request.pipeline.empty()) {
    REAXIS_ASSIGN_OR_RETURN(const std::string_view text, folder->Find(request.pipeline));
    job.caller.record().pipeline = request.pipeline;
    REAXIS_ASSIGN_OR_RETURN(request.chain, ParseChain(text));
    request.footprint += std::ssize(text) * wire::kStructureExpansion;
  } else if (config_.pipelines_only) {
    return absl::PermissionDeniedError(
        "this server runs only its own pipelines (--pipelines-only); name one in place of a chain");
  }
  folder->AddTensors(request.chain, request.inputs);
  return absl::OkStatus();
}

absl::Status JobRunner::MakePlan(Job& job, wire::Request request, Purpose purpose) {
  job.request = std::move(request);
  REAXIS_RETURN_IF_ERROR(OpenImages(job.request.inputs, config_.max_pixels));
  NoteRequest(job.request, job.caller.record());
  REAXIS_RETURN_IF_ERROR(job.slot.AddRequest(job.request.footprint, /*large=*/false));
  REAXIS_RETURN_IF_ERROR(PlanWithinLimits(job));
  for (const Input& input : job.request.inputs) {
    if (input.store != nullptr) continue;
    job.demand.chunks =
        std::clamp(DataBytes(input.spec), job.demand.chunks, wire::kMaxMessageBytes);
  }
  const Index held = job.request.footprint + job.plan.cost.plan_bytes;
  const bool large =
      held > budget_.per_call || (purpose == Purpose::kRun && !admission_.IsSmall(job.demand));
  return job.slot.AddRequest(job.plan.cost.plan_bytes, large);
}

absl::StatusOr<std::unique_ptr<Admission::Reservation>> JobRunner::Reserve(
    Job& job, const Resources& demand) {
  const Stopwatch queueing(job.caller.record().times.queue);
  auto reservation = std::make_unique<Admission::Reservation>(admission_, demand);
  REAXIS_RETURN_IF_ERROR(
      reservation->Wait(config_.queue_timeout, Interrupt(job, Phase::kDraining)));
  return reservation;
}

absl::Status JobRunner::PlanWithinLimits(Job& job) {
  // The graph of a long program can take tens of MiB until it is planned, so those take turns.
  constexpr std::size_t kLongProgram = 2048;
  constexpr std::chrono::milliseconds kTimeBetweenChecks{20};
  const auto interrupt = Interrupt(job, Phase::kStopping);
  std::unique_lock turn(planning_, std::defer_lock);
  while (job.caller.record().chain.size() > kLongProgram &&
         !turn.try_lock_for(kTimeBetweenChecks)) {
    REAXIS_RETURN_IF_ERROR(interrupt());
  }
  const Resources largest = admission_.largest();
  const auto plan_with = [&](Index memory) -> absl::Status {
    const Access sink = job.whole_reply ? Access::kMemory : Access::kSequential;
    REAXIS_ASSIGN_OR_RETURN(
        job.plan, Executor::MakePlan(job.request.chain, job.request.inputs, sink,
                                     {memory, largest.spill - job.early_spill}, interrupt));
    return CheckLimits(job);
  };
  REAXIS_RETURN_IF_ERROR(plan_with(largest.memory));
  const Index results = job.whole_reply ? WholeReplyMemory(job.plan.outputs) : 0;
  if (results > largest.memory - job.plan.cost.memory_bytes) {
    if (results > largest.memory - kLeastPlanMemory) {
      return absl::ResourceExhaustedError(
          Cat("the results would take ", FormatBytes(results), " of memory at once, and ",
              "--memory-limit gives one call ", FormatBytes(largest.memory), "; use ",
              job.whole_reply->alternative));
    }
    REAXIS_RETURN_IF_ERROR(plan_with(largest.memory - results));
  }
  job.demand.memory = job.plan.cost.memory_bytes + results;
  job.demand.spill = job.plan.cost.spill_bytes;
  return absl::OkStatus();
}

absl::Status JobRunner::Run(Job& job, Sink& sink, absl::FunctionRef<absl::Status()> finish) {
  wire::Summary& times = job.caller.record().times;
  std::optional<Admission::Reservation> reservation;
  for (;;) {
    const Stopwatch queueing(times.queue);
    const absl::Status admitted =
        reservation.emplace(admission_, job.demand)
            .Wait(config_.queue_timeout, Interrupt(job, Phase::kDraining));
    if (admitted.ok()) break;
    if (!absl::IsAborted(admitted)) return admitted;
    // A reload has left less memory than the plan was made for.
    reservation.reset();
    REAXIS_RETURN_IF_ERROR(PlanWithinLimits(job));
  }
  const auto compute = [&times](absl::FunctionRef<absl::Status()> work) {
    const Duration earlier_io = times.upload + times.send;
    const Clock::time_point start = Clock::now();
    absl::Status status = work();
    times.compute += Clock::now() - start - (times.upload + times.send - earlier_io);
    return status;
  };
  REAXIS_RETURN_IF_ERROR(compute([&] {
    return executor_.Run(job.plan, job.request.inputs, sink,
                         {.interrupt = Interrupt(job, Phase::kStopping)});
  }));
  return compute(finish);
}

absl::Status JobRunner::RunWhole(Job& job,
                                 absl::FunctionRef<absl::Status(std::span<const Tensor>)> send) {
  MemorySink sink(pool());
  // The results are dropped before their memory is given to another call.
  return Run(job, sink, [&] { return send(std::exchange(sink, MemorySink()).tensors()); });
}

absl::Status JobRunner::Open(Stream& stream, CallLimiter::Slot& slot) const {
  if (token_) REAXIS_RETURN_IF_ERROR(token_->Check(stream.Metadata(wire::kAuthorizationKey)));
  // The phase is checked after the slot is taken, so that a drain which finds no call open knows
  // that none will start. A draining server says so even when it is also full.
  absl::Status taken = slot.Take();
  REAXIS_RETURN_IF_ERROR(UnavailableFrom(Phase::kDraining));
  return taken;
}

void JobRunner::Account(const CallRecord& record) {
  metrics_.Count(record);
  LogCall(record);
  // The pool is kept warm for the next call, but a caller who gave up is unlikely to make one.
  const bool abandoned =
      absl::IsCancelled(record.status) || absl::IsDeadlineExceeded(record.status);
  if (abandoned && admission_.load().reserved == Resources{}) ReturnMemory();
}

absl::Status JobRunner::CheckLimits(const Job& job) const {
  const Cost& cost = job.plan.cost;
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
  if (job.whole_reply && WholeReplyBytes(job.plan.outputs) > job.whole_reply->bytes) {
    return absl::ResourceExhaustedError(
        Cat("the results would take ", FormatBytes(cost.output_bytes),
            ", which do not fit one message of ", FormatBytes(job.whole_reply->bytes), "; use ",
            job.whole_reply->alternative));
  }
  return absl::OkStatus();
}

absl::Status JobRunner::UnavailableFrom(Phase phase) const {
  if (phase_ < phase) return absl::OkStatus();
  return absl::UnavailableError("the server is stopping; retry on another replica");
}

std::function<absl::Status()> JobRunner::Interrupt(const Job& job, Phase phase) const {
  return [this, &job, phase] {
    REAXIS_RETURN_IF_ERROR(UnavailableFrom(phase));
    return job.caller.Ended();
  };
}

void JobRunner::ReturnMemory() {
  executor_.pool().Trim();
#ifdef __GLIBC__
  ::malloc_trim(0);
#endif
}

// The budget counts the bytes that are in use, but not the holes that malloc leaves between them.
// So when the process nears its bound all the same, those holes go back to the system.
void JobRunner::ReturnMemoryNearTheBound() {
  Index pages = 0;
  Index resident_pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> resident_pages;
  if (resident_pages * ::sysconf(_SC_PAGESIZE) > config_.memory_limit + (Index{96} << 20)) {
    ReturnMemory();
  }
}

}  // namespace reaxis::server
