#include "server/job_runner.h"

#include <malloc.h>
#include <unistd.h>

#include <fstream>
#include <new>
#include <utility>

#include "core/base/status.h"
#include "core/io/memory.h"
#include "server/log.h"
#include "wire/retryable.h"

namespace reaxis::server {

JobRunner::JobRunner(const Config& config, const Budget& budget, std::optional<Token> token)
    : config_(config),
      budget_(budget),
      token_(token),
      executor_(
          {.threads = config.threads, .memory_limit = budget.plans, .spill_dir = config.spill_dir}),
      limiter_(budget),
      admission_({budget.plans, budget.chunks, config.spill_limit}),
      planner_(config_, budget_, admission_),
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
    // A call that is kept waiting counts as large, so that such calls cannot take every place.
    REAXIS_RETURN_IF_ERROR(claim.Wait(config_.queue_timeout, [&]() -> absl::Status {
      REAXIS_RETURN_IF_ERROR(Interrupt(job, Phase::kDraining)());
      return job.slot.AddRequest(0, /*large=*/true);
    }));
  }
  REAXIS_ASSIGN_OR_RETURN(wire::Rope message, job.caller.ReadRequest());
  claim.Hold(message.size());
  const Stopwatch planning(times.compute);
  const CallLimiter::ReadPermit permit(limiter_);
  return use(std::move(message));
}

absl::Status JobRunner::Bind(Job& job) {
  wire::Request& request = job.request;
  const std::shared_ptr<const PipelineFolder> folder = pipelines_.current();
  if (!request.pipeline.empty()) {
    REAXIS_ASSIGN_OR_RETURN(request.text, folder->Find(request.pipeline));
    job.caller.record().pipeline = request.pipeline;
    request.footprint += std::ssize(request.text) * wire::kStructureExpansion;
  } else if (config_.pipelines_only) {
    return absl::PermissionDeniedError(
        "this server runs only its own pipelines (--pipelines-only); name one in place of a chain");
  }
  if (request.chain == nullptr) {
    REAXIS_ASSIGN_OR_RETURN(request.chain, chains_.Parse(request.text));
  }
  const std::size_t callers_inputs = request.inputs.size();
  folder->AddTensors(*request.chain, request.inputs);
  job.resident_inputs = request.inputs.size() - callers_inputs;
  return absl::OkStatus();
}

absl::Status JobRunner::MakePlan(Job& job) {
  return planner_.MakePlan(job, Interrupt(job, Phase::kStopping));
}

absl::StatusOr<std::unique_ptr<Admission::Reservation>> JobRunner::Reserve(
    Job& job, const Resources& demand) {
  const Stopwatch queueing(job.caller.record().times.queue);
  auto reservation = std::make_unique<Admission::Reservation>(admission_, demand);
  REAXIS_RETURN_IF_ERROR(
      reservation->Wait(config_.queue_timeout, Interrupt(job, Phase::kDraining)));
  return reservation;
}

absl::Status JobRunner::Run(Job& job, Sink& sink, absl::FunctionRef<absl::Status()> finish) {
  auto reservation = Reserve(job, job.demand);
  // A reload has left less memory than the plan was made for.
  while (absl::IsAborted(reservation.status())) {
    REAXIS_RETURN_IF_ERROR(planner_.FitPlan(job, Interrupt(job, Phase::kStopping)));
    reservation = Reserve(job, job.demand);
  }
  REAXIS_RETURN_IF_ERROR(reservation.status());
  wire::Summary& times = job.caller.record().times;
  const auto compute = [&times](absl::FunctionRef<absl::Status()> work) {
    const Duration earlier_io = times.upload + times.send;
    const Clock::time_point start = Clock::now();
    absl::Status status = work();
    times.compute += Clock::now() - start - (times.upload + times.send - earlier_io);
    return status;
  };
  REAXIS_RETURN_IF_ERROR(compute([&] {
    return executor_.Run(*job.plan, job.request.inputs, sink,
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
