#include "server/transport/arrival_gate.h"

#include <algorithm>

#include "server/clock.h"

namespace reaxis::server {
namespace {

// This is longer than a round trip, so clients that watch the server's health hear of it too.
constexpr std::chrono::milliseconds kQuiet{100};
constexpr std::chrono::milliseconds kLongestWait{500};

}  // namespace

void ArrivalGate::Pass() {
  if (!closed_) return;
  std::unique_lock lock(mutex_);
  ++waiting_;
  arrived_.notify_one();
  opened_.wait(lock, [this] { return !closed_; });
  --waiting_;
}

void ArrivalGate::RunWhenQuiet(int most_waiting, absl::FunctionRef<void()> action) {
  const Clock::time_point deadline = Clock::now() + kLongestWait;
  std::unique_lock lock(mutex_);
  closed_ = true;
  for (int seen = -1; seen != waiting_ && waiting_ < most_waiting && Clock::now() < deadline;) {
    seen = waiting_;
    arrived_.wait_until(lock, std::min(Clock::now() + kQuiet, deadline),
                        [&] { return waiting_ != seen; });
  }
  action();
  closed_ = false;
  opened_.notify_all();
}

}  // namespace reaxis::server
