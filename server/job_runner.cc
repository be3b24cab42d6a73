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
#include "core/ops/chain_text.h"
#include "core/tensor/dtype.h"
#include "reaxis/v1/tensor_service.pb.h"
#include "reaxis/version.h"
#include "server/log.h"
#include "server/transfer.h"
#include "wire/retryable.h"

namespace reaxis::server {
namespace {

using wire::Method;

// Done so soon that the header can wait for the results, which spares the caller a wake-up.
constexpr Index kBriefWork = 1 << 20;

// The caller's id if it is fit to log and to send back, or else a new one.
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

Service::Service(const Config& config, const Budget& budget, std::optional<Token> token)
    : config_(config),
      budget_(budget),
      token_(token),
      executor_(
          {.threads = config.threads, .memory_limit = budget.plans, .spill_dir = config.spill_dir}),
      limiter_(budget),
      admission_({budget.plans, budget.chunks, config.spill_limit}),
      metrics_(config, budget, limiter_, admission_),
      watchdog_([this] { ReturnMemoryNearTheBound(); }, [this] { ReturnMemory(); }) {}

absl::Status Service::Handle(Method method, Stream& stream) {
  CallRecord record{method, RequestId(stream.Metadata(wire::kRequestIdKey)), stream.Peer()};
  stream.AddHeader(wire::kRequestIdKey, record.id);
  stream.AddTrailer(wire::kRequestIdKey, record.id);
  CallLimiter::Seat seat(limiter_);
  try {
    record.status = Serve(stream, seat, record);
  } catch (const std::bad_alloc&) {
    record.status = wire::Busy("the server's machine is out of memory; retry later");
  }
  if (absl::IsResourceExhausted(record.status)) {
    stream.AddTrailer(wire::kRetryableKey, wire::IsBusy(record.status) ? "true" : "false");
  }
  metrics_.Count(record);
  LogCall(record);
  // The pool is kept warm for the next call, but a caller who gave up is unlikely to make one.
  const bool abandoned =
      absl::IsCancelled(record.status) || absl::IsDeadlineExceeded(record.status);
  if (abandoned && admission_.load().reserved == Resources{}) ReturnMemory();
  return record.status;
}

absl::Status Service::Serve(Stream& stream, CallLimiter::Seat& seat, CallRecord& record) {
  if (token_) REAXIS_RETURN_IF_ERROR(token_->Check(stream.Metadata(wire::kAuthorizationKey)));
  // In this order, a drain that finds no call open knows that none will start.
  REAXIS_RETURN_IF_ERROR(seat.Take());
  REAXIS_RETURN_IF_ERROR(UnavailableFrom(Phase::kDraining));
  Caller caller(stream, config_, watchdog_, record);
  if (record.method == Method::kGetServerInfo) return GetServerInfo(caller);
  REAXIS_ASSIGN_OR_RETURN(Job job, ReadJob(caller, seat));
  if (record.method != Method::kDescribe) return Transform(caller, job);
  return caller.Write(wire::EncodeDescription(Describe(job.request.chain, job.plan)),
                      Flush::kWithStatus);
}

absl::StatusOr<Service::Job> Service::ReadJob(Caller& caller, CallLimiter::Seat& seat) {
  CallRecord& record = caller.record();
  const Clock::time_point arrival = Clock::now();
  const CallLimiter::Turn turn(limiter_);
  record.times.queue += Clock::now() - arrival;
  REAXIS_ASSIGN_OR_RETURN(wire::Rope message, caller.ReadRequest());

  const Stopwatch planning(record.times.compute);
  Job job;
  REAXIS_ASSIGN_OR_RETURN(job.request,
                          wire::DecodeRequest(record.method, std::move(message), executor_.pool()));
  const std::vector<Input>& inputs = job.request.inputs;
  if (!inputs.empty()) record.input = ToText(inputs[0].spec);
  record.chain = ToText(job.request.chain);
  const Limits limits{admission_.largest().memory, admission_.largest().spill};
  REAXIS_ASSIGN_OR_RETURN(
      job.plan, Executor::MakePlan(job.request.chain, inputs, Access::kSequential, limits));
  REAXIS_RETURN_IF_ERROR(CheckLimits(job.plan.cost));

  job.demand = {.memory = job.plan.cost.memory_bytes, .spill = job.plan.cost.spill_bytes};
  for (const Input& input : inputs) {
    if (input.store != nullptr) continue;
    job.demand.chunks =
        std::clamp(DataBytes(input.spec), job.demand.chunks, wire::kMaxMessageBytes);
  }
  const bool runs = record.method != Method::kDescribe;
  const bool large =
      job.request.footprint > budget_.seat || (runs && !admission_.IsSmall(job.demand));
  REAXIS_RETURN_IF_ERROR(seat.Add(job.request.footprint, large));
  return job;
}

absl::Status Service::CheckLimits(const Cost& cost) const {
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

absl::Status Service::Transform(Caller& caller, Job& job) {
  wire::Summary& times = caller.record().times;
  const auto interrupt_from = [&](Phase phase) {
    return [this, &caller, phase] {
      REAXIS_RETURN_IF_ERROR(UnavailableFrom(phase));
      return caller.Ended();
    };
  };
  {
    Admission::Reservation reservation(admission_, job.demand);
    {
      const Stopwatch queueing(times.queue);
      REAXIS_RETURN_IF_ERROR(
          reservation.Wait(config_.queue_timeout, interrupt_from(Phase::kDraining)));
    }
    const bool streams = caller.record().method == Method::kTransformStream;
    const bool brief = !streams && job.plan.cost.work <= kBriefWork;
    Upload upload(caller, job.request.inputs, streams);
    Download download(caller, upload, brief ? Flush::kWithNext : Flush::kNow);
    const Duration earlier_io = times.upload + times.send;
    const Clock::time_point start = Clock::now();
    absl::Status status = executor_.Run(job.plan, job.request.inputs, download,
                                        {.interrupt = interrupt_from(Phase::kStopping)});
    if (status.ok()) status = upload.Finish();
    times.compute += Clock::now() - start - (times.upload + times.send - earlier_io);
    REAXIS_RETURN_IF_ERROR(status);
  }
  return caller.Write(wire::EncodeSummary(times), Flush::kWithStatus);
}

absl::Status Service::GetServerInfo(Caller& caller) {
  {
    const CallLimiter::Turn turn(limiter_);
    REAXIS_ASSIGN_OR_RETURN(wire::Rope request, caller.ReadRequest());
    REAXIS_RETURN_IF_ERROR(wire::DecodeEmptyRequest(std::move(request)));
  }
  v1::GetServerInfoResponse info;
  info.set_version(std::string(Version()));
  info.set_threads(threads_);
  info.set_instruction_set(std::string(Executor::InstructionSet()));
  v1::Limits& limits = *info.mutable_limits();
  limits.set_memory_bytes(config_.memory_limit);
  limits.set_spill_bytes(config_.spill_limit);
  limits.set_max_output_bytes(config_.max_output);
  limits.set_max_work(config_.max_work);
  limits.set_max_message_bytes(wire::kMaxMessageBytes);
  limits.set_max_inputs(kMaxInputs);
  limits.set_max_steps(kMaxSteps);
  limits.set_max_calls(budget_.calls);
  return caller.Write(wire::Rope(info.SerializeAsString()), Flush::kWithStatus);
}

absl::Status Service::UnavailableFrom(Phase phase) const {
  if (phase_ < phase) return absl::OkStatus();
  return absl::UnavailableError("the server is stopping; retry on another replica");
}

void Service::ReturnMemory() {
  executor_.pool().Trim();
#ifdef __GLIBC__
  ::malloc_trim(0);
#endif
}

// The budget counts the bytes that are in use, but not the holes that malloc leaves between them.
void Service::ReturnMemoryNearTheBound() {
  Index pages = 0;
  Index resident_pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> resident_pages;
  if (resident_pages * ::sysconf(_SC_PAGESIZE) > config_.memory_limit + (Index{96} << 20)) {
    ReturnMemory();
  }
}

}  // namespace reaxis::server
