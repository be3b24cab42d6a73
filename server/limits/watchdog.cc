#include "server/limits/watchdog.h"

#include <set>
#include <utility>

#include "wire/stalled_connections.h"

namespace reaxis::server {
namespace {

constexpr std::chrono::milliseconds kRound{50};
constexpr std::chrono::seconds kIdleAfter{2};
constexpr std::chrono::milliseconds kObserveInterval = wire::StalledConnections::kInterval;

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

void Watchdog::Watch::BeginWait(Direction direction, Duration patience) {
  const Clock::time_point now = Clock::now();
  deadline_ = now + patience;
  if (direction == Direction::kWrite) write_start_ = now;
}

void Watchdog::Watch::EndWait() {
  deadline_ = Clock::time_point::max();
  write_start_ = Clock::time_point::max();
}

Watchdog::Watchdog(Duration stall_timeout, std::function<void()> while_busy,
                   std::function<void()> on_idle)
    : stall_timeout_(stall_timeout),
      while_busy_(std::move(while_busy)),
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
  wire::StalledConnections connections;
  Clock::time_point next_observation;
  std::unique_lock lock(mutex_);
  while (!stop_.wait_for(lock, kRound, [this] { return stopping_; })) {
    const Clock::time_point now = Clock::now();
    // A write to a slow peer is blocked. One to a stuck peer is still blocked although cancelled.
    std::set<std::string> slow_peers;
    std::set<std::string> stuck_peers;
    for (Watch* watch : watches_) {
      if (watch->write_start_.load() < now - kObserveInterval) {
        slow_peers.insert(watch->peer_);
        if (watch->expired_) stuck_peers.insert(watch->peer_);
      }
      if (now >= watch->deadline_.load() && !watch->expired_.exchange(true)) {
        watch->stream_.Cancel();
      }
    }
    const bool busy = !watches_.empty();
    const bool idle = !busy && now >= idle_at_;
    if (idle) idle_at_ = Clock::time_point::max();
    lock.unlock();
    if (now >= next_observation) {
      connections.Observe(slow_peers);
      connections.Close(stuck_peers, stall_timeout_);
      next_observation = now + kObserveInterval;
    }
    if (busy) while_busy_();
    if (idle) on_idle_();
    lock.lock();
  }
}

}  // namespace reaxis::server
