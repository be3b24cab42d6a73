// What the server does with any call, whatever its protocol: authenticate it, plan its request,
// admit the plan, run it, and account for it. A protocol is an adapter that decodes the request and
// encodes the results. Each call stays on one thread, which does all of its I/O, and oneTBB's
// workers only compute.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>

#include "absl/functional/function_ref.h"
#include "core/exec/executor.h"
#include "core/ops/chain_cache.h"
#include "server/job.h"
#include "server/job_planner.h"
#include "server/limits/admission.h"
#include "server/limits/budget.h"
#include "server/limits/call_limiter.h"
#include "server/limits/message_room.h"
#include "server/metrics.h"
#include "server/pipelines.h"
#include "server/token.h"

namespace reaxis::server {

// Safe across threads.
class JobRunner {
 public:
  enum class Phase {
    kServing,
    kDraining,  // New and queued calls get UNAVAILABLE.
    kStopping,  // Running calls get it too.
  };

  JobRunner(const Config& config, const Budget& budget, std::optional<Token> token);

  // Checks the call's token and the limit on open calls, and then hands it to `adapter`, which uses
  // the functions below. However the call ends, it is counted and logged.
  absl::Status Serve(wire::Method method, Stream& stream,
                     absl::FunctionRef<absl::Status(Job&)> adapter);

  // Reads the call's first message and passes it to `use`. Only a few calls at a time may hold such
  // a message, so `use` should drop it or plan it, and wait for nothing.
  absl::Status ReadRequest(Job& job, absl::FunctionRef<absl::Status(wire::Rope)> use);

  // The same for a message that may be as large as the room allows, which `claim` then holds.
  absl::Status ReadLargeRequest(Job& job, MessageRoom::Claim& claim,
                                absl::FunctionRef<absl::Status(wire::Rope)> use);

  // Gives the request the chain of its text or its pipeline, and the resident tensors that it
  // reads. A later reload changes neither.
  absl::Status Bind(Job& job);

  // Plans a bound request, checks its cost against the limits, and counts the memory that it holds.
  absl::Status MakePlan(Job& job);

  // Waits until these resources are free, and holds them.
  absl::StatusOr<std::unique_ptr<Admission::Reservation>> Reserve(Job& job,
                                                                  const Resources& demand);

  // Waits until the plan's memory and spill are free, and runs it. Every input must have a store by
  // now. `finish` is called after a successful run, while the memory is still reserved.
  absl::Status Run(Job& job, Sink& sink, absl::FunctionRef<absl::Status()> finish);

  // The same for results that go into memory, and from there to `send`.
  absl::Status RunWhole(Job& job, absl::FunctionRef<absl::Status(std::span<const Tensor>)> send);

  const Config& config() const { return config_; }
  const Budget& budget() const { return budget_; }
  BufferPool& pool() { return executor_.pool(); }
  Metrics& metrics() { return metrics_; }
  Pipelines& pipelines() { return pipelines_; }
  MessageRoom& message_room() { return message_room_; }
  bool is_serving() const { return phase_ == Phase::kServing; }
  int threads() const { return threads_; }
  int open_calls() const { return limiter_.calls(); }
  void set_phase(Phase phase) { phase_ = phase; }

 private:
  absl::Status Open(Stream& stream, CallLimiter::Slot& slot) const;
  void Account(const CallRecord& record);
  absl::Status UnavailableFrom(Phase phase) const;
  // Returns a check that fails once the call has ended or the server has reached `phase`.
  std::function<absl::Status()> Interrupt(const Job& job, Phase phase) const;
  void ReturnMemory();
  void ReturnMemoryNearTheBound();

  const Config config_;
  const Budget budget_;
  const std::optional<Token> token_;
  std::atomic<Phase> phase_ = Phase::kServing;
  Executor executor_;
  const int threads_ = executor_.StartThreads();
  CallLimiter limiter_;
  Admission admission_;
  ChainCache chains_{Index{2} << 20};
  JobPlanner planner_;
  MessageRoom message_room_;
  Metrics metrics_;
  Pipelines pipelines_;
  Watchdog watchdog_;
};

}  // namespace reaxis::server
