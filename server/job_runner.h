// What the server does with a call: check the token, take a seat, read and plan the request,
// reserve what the plan costs, and run it from the upload to the download. Each call stays on one
// thread, which does all of its I/O; oneTBB's workers only compute.
#pragma once

#include <atomic>
#include <optional>

#include "core/exec/executor.h"
#include "server/admission.h"
#include "server/budget.h"
#include "server/call_limiter.h"
#include "server/caller.h"
#include "server/credentials.h"
#include "server/metrics.h"
#include "wire/request.h"

namespace reaxis::server {

// Safe across threads.
class Service {
 public:
  enum class Phase {
    kServing,
    kDraining,  // New and queued calls get UNAVAILABLE.
    kStopping,  // So do running ones.
  };

  Service(const Config& config, const Budget& budget, std::optional<Token> token);

  // Serves one call from start to end, and logs it.
  absl::Status Handle(wire::Method method, Stream& stream);

  int threads() const { return threads_; }
  void set_phase(Phase phase) { phase_ = phase; }
  int open_calls() const { return limiter_.calls(); }
  Metrics& metrics() { return metrics_; }

 private:
  // A request that has been planned and found to be within the limits.
  struct Job {
    wire::Request request;
    Plan plan;
    Resources demand;
  };

  absl::Status Serve(Stream& stream, CallLimiter::Seat& seat, CallRecord& record);
  absl::StatusOr<Job> ReadJob(Caller& caller, CallLimiter::Seat& seat);
  absl::Status CheckLimits(const Cost& cost) const;
  absl::Status Transform(Caller& caller, Job& job);
  absl::Status GetServerInfo(Caller& caller);
  absl::Status UnavailableFrom(Phase phase) const;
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
  Metrics metrics_;
  Watchdog watchdog_;
};

}  // namespace reaxis::server
