// Makes a pause in the arrival of calls, in which the server can tell its clients to go away.
//
// gRPC sends GOAWAY only as part of shutting down, and from then on it cancels each call that was
// already on its way. Standard retry policies do not repeat a cancelled call. So new calls are
// first kept waiting. Their callers then have nothing more on the way, and get UNAVAILABLE only
// after the GOAWAY, so their retries go to other replicas.
#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>

#include "absl/functional/function_ref.h"

namespace reaxis::server {

// Safe across threads.
class ArrivalGate {
 public:
  // Each call does this first. It blocks only during RunWhenQuiet.
  void Pass();

  // Keeps new calls waiting until none has come for a moment, runs `action`, and lets them pass. It
  // waits for half a second at most, and only until `most_waiting` calls are waiting.
  void RunWhenQuiet(int most_waiting, absl::FunctionRef<void()> action);

 private:
  std::atomic<bool> closed_ = false;
  std::mutex mutex_;
  std::condition_variable arrived_;
  std::condition_variable opened_;
  int waiting_ = 0;
};

}  // namespace reaxis::server
