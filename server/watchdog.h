// One thread for what no call can do for itself: ending a wait that has gone on too long.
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
    void BeginWait(Duration patience) { deadline_ = Clock::now() + patience; }
    void EndWait() { deadline_ = Clock::time_point::max(); }

    bool expired() const { return expired_; }

   private:
    friend class Watchdog;

    Watchdog& watchdog_;
    Stream& stream_;
    const std::string& peer_;
    std::atomic<Clock::time_point> deadline_ = Clock::time_point::max();
    std::atomic<bool> expired_ = false;
    std::list<Watch*>::iterator place_;
  };

  // On the watchdog's thread, `while_busy` runs many times a second while a call is open, and
  // `on_idle` once none has been for two seconds.
  Watchdog(std::function<void()> while_busy, std::function<void()> on_idle);
  ~Watchdog();

 private:
  void Patrol();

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
