// A thread that ends reads and writes that have waited too long, since a blocked call cannot.
#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <list>
#include <mutex>
#include <string>
#include <thread>

#include "server/clock.h"
#include "server/stream.h"

namespace reaxis::server {

enum class Direction { kRead, kWrite };

class Watchdog {
 public:
  // Keeps one call under watch for as long as it lives.
  class Watch {
   public:
    Watch(Watchdog& watchdog, Stream& stream, const std::string& peer);
    Watch(const Watch&) = delete;
    Watch& operator=(const Watch&) = delete;
    ~Watch();

    // The stream is cancelled if `patience` passes between these two.
    void BeginWait(Direction direction, Duration patience);
    void EndWait();

    bool expired() const { return expired_; }

   private:
    friend class Watchdog;

    Watchdog& watchdog_;
    Stream& stream_;
    const std::string& peer_;
    std::atomic<Clock::time_point> deadline_ = Clock::time_point::max();
    std::atomic<Clock::time_point> write_start_ = Clock::time_point::max();
    std::atomic<bool> expired_ = false;
    std::list<Watch*>::iterator place_;
  };

  // A connection that holds up a cancelled call is closed once it has taken no byte for
  // `stall_timeout`. On the watchdog's thread, `while_busy` runs many times a second while a call
  // is open, and `on_idle` once none has been for two seconds.
  Watchdog(Duration stall_timeout, std::function<void()> while_busy, std::function<void()> on_idle);
  ~Watchdog();

 private:
  void Patrol();

  const Duration stall_timeout_;
  const std::function<void()> while_busy_;
  const std::function<void()> on_idle_;
  std::mutex mutex_;
  std::condition_variable stop_;
  bool stopping_ = false;
  std::list<Watch*> watches_;
  Clock::time_point idle_at_ = Clock::time_point::max();
  std::thread thread_;
};

}  // namespace reaxis::server
