#include "server/lobby.h"

#include <iterator>
#include <utility>

#include "core/base/text.h"
#include "wire/retryable.h"

namespace reaxis::server {
namespace {

// Time for a full message at a gigabit a second, shared among several readers.
constexpr std::chrono::milliseconds kTurnLength{200};

}  // namespace

absl::Status Lobby::Seat::Take() {
  const std::lock_guard lock(lobby_.mutex_);
  const Budget& budget = lobby_.budget_;
  Use& all = lobby_.all_;
  if (all.calls == budget.calls || all.bytes + budget.seat > budget.lobby) {
    return lobby_.Full("calls", all.calls);
  }
  bytes_ = budget.seat;
  all = {all.calls + 1, all.bytes + bytes_};
  return absl::OkStatus();
}

absl::Status Lobby::Seat::Add(Index bytes, bool large) {
  const std::lock_guard lock(lobby_.mutex_);
  const Budget& budget = lobby_.budget_;
  if (lobby_.all_.bytes + bytes > budget.lobby) return lobby_.Full("calls", lobby_.all_.calls - 1);
  if (large) {
    const Use wanted{lobby_.large_.calls + 1, lobby_.large_.bytes + bytes_ + bytes};
    if (wanted.calls > budget.calls - budget.calls / 4 || wanted.bytes > budget.lobby / 4 * 3) {
      return lobby_.Full("large calls", lobby_.large_.calls);
    }
    lobby_.large_ = wanted;
    large_ = true;
  }
  bytes_ += bytes;
  lobby_.all_.bytes += bytes;
  return absl::OkStatus();
}

Lobby::Seat::~Seat() {
  if (bytes_ == 0) return;
  const std::lock_guard lock(lobby_.mutex_);
  const auto leave = [this](Use& use) { use = {use.calls - 1, use.bytes - bytes_}; };
  leave(lobby_.all_);
  if (large_) leave(lobby_.large_);
}

Lobby::Turn::Turn(Lobby& lobby) : lobby_(lobby) {
  std::unique_lock lock(lobby.mutex_);
  while (std::cmp_greater_equal(lobby.turns_.size(), lobby.budget_.readers)) {
    const Clock::time_point free_at = *std::prev(lobby.turns_.end(), lobby.budget_.readers);
    if (free_at <= Clock::now()) break;
    lobby.turn_ended_.wait_until(lock, free_at);
  }
  lapse_ = lobby.turns_.insert(lobby.turns_.end(), Clock::now() + kTurnLength);
}

Lobby::Turn::~Turn() {
  {
    const std::lock_guard lock(lobby_.mutex_);
    lobby_.turns_.erase(lapse_);
  }
  lobby_.turn_ended_.notify_one();
}

int Lobby::calls() const {
  const std::lock_guard lock(mutex_);
  return all_.calls;
}

absl::Status Lobby::Full(const char* which, int calls) const {
  return wire::Busy(Cat("the server has ", calls, " ", which, " open, the most that --max-calls (",
                        budget_.calls, ") and --memory-limit allow; retry later"));
}

}  // namespace reaxis::server
