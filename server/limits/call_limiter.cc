#include "server/limits/call_limiter.h"

#include <iterator>
#include <utility>

#include "core/base/text.h"
#include "wire/retryable.h"

namespace reaxis::server {
namespace {

// This is enough for a full message on a gigabit link that several readers share.
constexpr std::chrono::milliseconds kPermitLength{200};

}  // namespace

absl::Status CallLimiter::Slot::Take() {
  const std::lock_guard lock(limiter_.mutex_);
  const Budget& budget = limiter_.budget_;
  Use& all = limiter_.all_;
  if (all.calls == budget.calls || all.bytes + budget.per_call > budget.open_calls) {
    return limiter_.Full("calls", all.calls);
  }
  bytes_ = budget.per_call;
  all = {all.calls + 1, all.bytes + bytes_};
  return absl::OkStatus();
}

absl::Status CallLimiter::Slot::AddRequest(Index bytes, bool large) {
  const std::lock_guard lock(limiter_.mutex_);
  const Budget& budget = limiter_.budget_;
  if (limiter_.all_.bytes + bytes > budget.open_calls) {
    return limiter_.Full("calls", limiter_.all_.calls - 1);
  }
  if (large || large_) {
    const Use joining = large_ ? Use{} : Use{1, bytes_};
    const Use wanted{limiter_.large_.calls + joining.calls,
                     limiter_.large_.bytes + joining.bytes + bytes};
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

CallLimiter::Slot::~Slot() {
  if (bytes_ == 0) return;
  const std::lock_guard lock(limiter_.mutex_);
  const auto leave = [this](Use& use) { use = {use.calls - 1, use.bytes - bytes_}; };
  leave(limiter_.all_);
  if (large_) leave(limiter_.large_);
}

CallLimiter::ReadPermit::ReadPermit(CallLimiter& limiter) : limiter_(limiter) {
  std::unique_lock lock(limiter.mutex_);
  while (std::cmp_greater_equal(limiter.permits_.size(), limiter.budget_.readers)) {
    const Clock::time_point free_at = *std::prev(limiter.permits_.end(), limiter.budget_.readers);
    if (free_at <= Clock::now()) break;
    limiter.permit_returned_.wait_until(lock, free_at);
  }
  expiry_ = limiter.permits_.insert(limiter.permits_.end(), Clock::now() + kPermitLength);
}

CallLimiter::ReadPermit::~ReadPermit() {
  {
    const std::lock_guard lock(limiter_.mutex_);
    limiter_.permits_.erase(expiry_);
  }
  limiter_.permit_returned_.notify_one();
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
