#include "server/call_limiter.h"

#include <iterator>
#include <utility>

#include "core/base/text.h"
#include "wire/retryable.h"

namespace reaxis::server {
namespace {

// Time for a full message at a gigabit a second, shared among several readers.
constexpr std::chrono::milliseconds kTurnLength{200};

}  // namespace

absl::Status CallLimiter::Seat::Take() {
  const std::lock_guard lock(limiter_.mutex_);
  const Budget& budget = limiter_.budget_;
  Use& all = limiter_.all_;
  if (all.calls == budget.calls || all.bytes + budget.seat > budget.open_calls) {
    return limiter_.Full("calls", all.calls);
  }
  bytes_ = budget.seat;
  all = {all.calls + 1, all.bytes + bytes_};
  return absl::OkStatus();
}

absl::Status CallLimiter::Seat::Add(Index bytes, bool large) {
  const std::lock_guard lock(limiter_.mutex_);
  const Budget& budget = limiter_.budget_;
  if (limiter_.all_.bytes + bytes > budget.open_calls)
    return limiter_.Full("calls", limiter_.all_.calls - 1);
  if (large) {
    const Use wanted{limiter_.large_.calls + 1, limiter_.large_.bytes + bytes_ + bytes};
    if (wanted.calls > budget.calls - budget.calls / 4 ||
        wanted.bytes > budget.open_calls / 4 * 3) {
      return limiter_.Full("large calls", limiter_.large_.calls);
    }
    limiter_.large_ = wanted;
    large_ = true;
  }
  bytes_ += bytes;
  limiter_.all_.bytes += bytes;
  return absl::OkStatus();
}

CallLimiter::Seat::~Seat() {
  if (bytes_ == 0) return;
  const std::lock_guard lock(limiter_.mutex_);
  const auto leave = [this](Use& use) { use = {use.calls - 1, use.bytes - bytes_}; };
  leave(limiter_.all_);
  if (large_) leave(limiter_.large_);
}

CallLimiter::Turn::Turn(CallLimiter& limiter) : limiter_(limiter) {
  std::unique_lock lock(limiter.mutex_);
  while (std::cmp_greater_equal(limiter.turns_.size(), limiter.budget_.readers)) {
    const Clock::time_point free_at = *std::prev(limiter.turns_.end(), limiter.budget_.readers);
    if (free_at <= Clock::now()) break;
    limiter.turn_ended_.wait_until(lock, free_at);
  }
  lapse_ = limiter.turns_.insert(limiter.turns_.end(), Clock::now() + kTurnLength);
}

CallLimiter::Turn::~Turn() {
  {
    const std::lock_guard lock(limiter_.mutex_);
    limiter_.turns_.erase(lapse_);
  }
  limiter_.turn_ended_.notify_one();
}

int CallLimiter::calls() const {
  const std::lock_guard lock(mutex_);
  return all_.calls;
}

absl::Status CallLimiter::Full(const char* which, int calls) const {
  return wire::Busy(Cat("the server has ", calls, " ", which, " open, the most that --max-calls (",
                        budget_.calls, ") and --memory-limit allow; retry later"));
}

}  // namespace reaxis::server
