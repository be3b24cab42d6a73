#include "server/job_runner.h"

#include <malloc.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <new>
#include <random>
#include <utility>

#include "absl/strings/ascii.h"
#include "core/base/status.h"
#include "core/exec/inputs.h"
#include "core/ops/chain_text.h"
#include "core/tensor/dtype.h"
#include "server/log.h"
#include "wire/retryable.h"

namespace reaxis::server {
namespace {

// Returns the caller's id if it is fit to log and to send back, or else a new one.
std::string RequestId(std::string_view given) {
  const auto plain = [](char c) {
    return absl::ascii_isalnum(c) || std::string_view("-_.:/=+").find(c) != std::string_view::npos;
  };
  if (!given.empty() && given.size() <= 64 && std::ranges::all_of(given, plain)) {
    return std::string(given);
  }
  static std::atomic<std::uint64_t> next = std::mt19937_64(std::random_device()())();
  return absl::StrCat(absl::Hex(next++, absl::kZeroPad16));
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
      metrics_(config, budget, limiter_, admission_),
      watchdog_(
          config.stall_timeout, [this] { ReturnMemoryNearTheBound(); },
          [this] { ReturnMemory(); }) {}

absl::Status JobRunner::Serve(wire::Method method, Stream& stream,
                              absl::FunctionRef<absl::Status(Job&)> adapter) {
  CallRecord record{method, RequestId(stream.Metadata(wire::kRequestIdKey)), stream.Peer()};
  stream.AddTrailer(wire::kRequestIdKey, record.id);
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

absl::Status JobRunner::MakePlan(Job& job, wire::Request request, Purpose purpose) {
  job.request = std::move(request);
  REAXIS_RETURN_IF_ERROR(OpenImages(job.request.inputs, config_.max_pixels));
  const std::vector<Input>& inputs = job.request.inputs;
  CallRecord& record = job.caller.record();
  if (!inputs.empty()) record.input = ToText(inputs[0].spec);
  record.chain = ToText(job.request.chain);
  REAXIS_RETURN_IF_ERROR(job.slot.AddRequest(job.request.footprint, /*large=*/false));

  // The graph of a long program can take tens of MiB until it is planned, so those take turns.
  constexpr std::size_t kLongProgram = 2048;
  constexpr std::chrono::milliseconds kTimeBetweenChecks{20};
  const auto interrupt = Interrupt(job, Phase::kStopping);
  std::unique_lock turn(planning_, std::defer_lock);
  while (record.chain.size() > kLongProgram && !turn.try_lock_for(kTimeBetweenChecks)) {
    REAXIS_RETURN_IF_ERROR(interrupt());
  }
  const Limits limits{admission_.largest().memory, admission_.largest().spill - job.early_spill};
  REAXIS_ASSIGN_OR_RETURN(job.plan, Executor::MakePlan(job.request.chain, inputs,
                                                       Access::kSequential, limits, interrupt));
  REAXIS_RETURN_IF_ERROR(CheckLimits(job.plan.cost));

  job.demand = {.memory = job.plan.cost.memory_bytes, .spill = job.plan.cost.spill_bytes};
  for (const Input& input : inputs) {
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

absl::Status JobRunner::Run(Job& job, Sink& sink, absl::FunctionRef<absl::Status()> finish) {
  wire::Summary& times = job.caller.record().times;
  REAXIS_ASSIGN_OR_RETURN(const auto reservation, Reserve(job, job.demand));
  const Duration earlier_io = times.upload + times.send;
  const Clock::time_point start = Clock::now();
  absl::Status status = executor_.Run(job.plan, job.request.inputs, sink,
                                      {.interrupt = Interrupt(job, Phase::kStopping)});
  if (status.ok()) status = finish();
  times.compute += Clock::now() - start - (times.upload + times.send - earlier_io);
  return status;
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

absl::Status JobRunner::CheckLimits(const Cost& cost) const {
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
