#include "server/limits/message_room.h"

#include <algorithm>
#include <utility>

#include "core/base/status.h"
#include "wire/retryable.h"

namespace reaxis::server {
namespace {

// A read has made progress each time that it brings this much.
constexpr Index kLeastArrival = 256 << 10;
// How long a read may go without progress before it counts for only what has come. A busy client
// pauses for some tenths of a second, so one that has begun a large message is given much longer.
constexpr std::chrono::milliseconds kPatienceAtFirst{500};
constexpr std::chrono::milliseconds kPatienceLater{4000};
constexpr std::chrono::milliseconds kLongestSleep{50};

}  // namespace

absl::Status MessageRoom::Claim::Wait(Duration timeout,
                                      absl::FunctionRef<absl::Status()> interrupt) {
  const Clock::time_point deadline = Clock::now() + timeout;
  std::unique_lock lock(room_.mutex_);
  room_.queue_.push_back(this);
  for (;;) {
    if (room_.queue_.front() == this) {
      room_.RecountReads();
      if (room_.used_ + room_.largest_ <= room_.capacity_) break;
    }
    if (Clock::now() >= deadline) {
      return wire::Busy(
          Cat("waited ", FormatDuration(timeout), " for room to receive a message ",
              "(--memory-limit, --kserve-max-message) behind other calls; retry later"));
    }
    if (wake_.wait_for(lock, kLongestSleep) == std::cv_status::no_timeout) continue;
    lock.unlock();
    REAXIS_RETURN_IF_ERROR(interrupt());
    lock.lock();
  }
  room_.reads_.splice(room_.reads_.end(), room_.queue_, room_.queue_.begin());
  progressed_ = Clock::now();
  room_.Count(*this, room_.largest_);
  if (!room_.queue_.empty()) room_.queue_.front()->wake_.notify_one();
  return absl::OkStatus();
}

void MessageRoom::Claim::Hold(Index bytes) {
  const std::lock_guard lock(room_.mutex_);
  room_.queue_.remove(this);
  room_.reads_.remove(this);
  room_.Count(*this, bytes);
  if (!room_.queue_.empty()) room_.queue_.front()->wake_.notify_one();
}

void MessageRoom::Count(Claim& claim, Index bytes) {
  used_ += bytes - std::exchange(claim.bytes_, bytes);
}

void MessageRoom::RecountReads() {
  const Clock::time_point now = Clock::now();
  for (Claim* read : reads_) {
    const Index arrived = read->stream_.ArrivedDuringRead();
    if (arrived - read->arrived_ >= kLeastArrival) {
      read->progressed_ = now;
      read->arrived_ = arrived;
    }
    const bool alive =
        now - read->progressed_ < (read->arrived_ > 0 ? kPatienceLater : kPatienceAtFirst);
    Count(*read, alive ? largest_ : std::min(arrived, largest_));
  }
}

}  // namespace reaxis::server
