// Bounds the calls that are open, and the memory that they hold before anything is reserved.
#pragma once

#include <condition_variable>
#include <list>
#include <mutex>

#include "absl/status/status.h"
#include "server/budget.h"
#include "server/clock.h"

namespace reaxis::server {

// Safe across threads. A call that finds no room is refused at once, as busy.
class CallLimiter {
 public:
  // One call's place, given up on destruction.
  class Seat {
   public:
    explicit Seat(CallLimiter& limiter) : limiter_(limiter) {}
    Seat(const Seat&) = delete;
    Seat& operator=(const Seat&) = delete;
    ~Seat();

    absl::Status Take();

    // Adds the memory of the call's request, once. A quarter of the limiter is kept from large
    // calls, so that a queue of them never shuts small ones out.
    absl::Status Add(Index bytes, bool large);

   private:
    CallLimiter& limiter_;
    Index bytes_ = 0;
    bool large_ = false;
  };

  // Held while a call reads a request, which may be of any size up to the message limit, until its
  // seat accounts for it. A turn lapses after a moment, so silent callers hold nobody up.
  class Turn {
   public:
    explicit Turn(CallLimiter& limiter);
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn();

   private:
    CallLimiter& limiter_;
    std::list<Clock::time_point>::iterator lapse_;
  };

  explicit CallLimiter(const Budget& budget) : budget_(budget) {}

  int calls() const;

 private:
  struct Use {
    int calls = 0;
    Index bytes = 0;
  };

  absl::Status Full(const char* which, int calls) const;

  const Budget budget_;
  mutable std::mutex mutex_;
  std::condition_variable turn_ended_;
  Use all_;
  Use large_;
  std::list<Clock::time_point> turns_;  // When each lapses, soonest first.
};

}  // namespace reaxis::server
