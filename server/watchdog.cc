#include "server/watchdog.h"

#include <set>
#include <utility>

#include "wire/stalled_connections.h"

namespace reaxis::server {
namespace {

constexpr std::chrono::milliseconds kRound{50};
constexpr std::chrono::seconds kIdleAfter{2};
// A cancelled call that still waits after this is stuck behind a full socket.
constexpr std::chrono::milliseconds kStuckAfter{500};

}  // namespace

Watchdog::Watch::Watch(Watchdog& watchdog, Stream& stream, const std::string& peer)
    : watchdog_(watchdog), stream_(stream), peer_(peer) {
  const std::lock_guard lock(watchdog_.mutex_);
  place_ = watchdog_.watches_.insert(watchdog_.watches_.end(), this);
}

Watchdog::Watch::~Watch() {
  const std::lock_guard lock(watchdog_.mutex_);
  watchdog_.watches_.erase(place_);
  watchdog_.idle_at_ = Clock::now() + kIdleAfter;
}

Watchdog::Watchdog(std::function<void()> while_busy, std::function<void()> on_idle)
    : while_busy_(std::move(while_busy)),
      on_idle_(std::move(on_idle)),
      thread_([this] { Patrol(); }) {}

Watchdog::~Watchdog() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  stop_.notify_one();
  thread_.join();
}

void Watchdog::Patrol() {
  std::unique_lock lock(mutex_);
  while (!stop_.wait_for(lock, kRound, [this] { return stopping_; })) {
    const Clock::time_point now = Clock::now();
    std::set<std::string> stuck_peers;
    for (Watch* watch : watches_) {
      const Clock::time_point deadline = watch->deadline_;
      if (now < deadline) continue;
      if (!watch->expired_.exchange(true)) {
        watch->stream_.Cancel();
      } else if (now - deadline > kStuckAfter) {
        stuck_peers.insert(watch->peer_);
      }
    }
    const bool busy = !watches_.empty();
    const bool idle = !busy && now >= idle_at_;
    if (idle) idle_at_ = Clock::time_point::max();
    lock.unlock();
    if (!stuck_peers.empty()) wire::CloseBlockedConnections(stuck_peers);
    if (busy) while_busy_();
    if (idle) on_idle_();
    lock.lock();
  }
}

}  // namespace reaxis::server
