// Bounds the calls that are open, and the memory that they hold before anything is reserved.
#pragma once

#include <condition_variable>
#include <list>
#include <mutex>

#include "absl/status/status.h"
#include "server/clock.h"
#include "server/limits/budget.h"

namespace reaxis::server {

// Safe across threads. A call that finds no room is refused at once, as busy.
class CallLimiter {
 public:
  // One call's place among the open calls, which is given up on destruction.
  class Slot {
   public:
    explicit Slot(CallLimiter& limiter) : limiter_(limiter) {}
    Slot(const Slot&) = delete;
    Slot& operator=(const Slot&) = delete;
    ~Slot();

    absl::Status Take();

    // Adds the memory of the call's request and plan. Large calls together may use
    // only three quarters of the slots and of the memory, so that small ones are never shut out.
    absl::Status AddRequest(Index bytes, bool large);

   private:
    CallLimiter& limiter_;
    Index bytes_ = 0;
    bool large_ = false;
  };

  // The right to read a request. A request may be of any size up to the message limit, and is not
  // counted until it has been read, so only a few calls may read at once. A permit expires after a
  // moment, so that silent callers hold nobody up.
  class ReadPermit {
   public:
    explicit ReadPermit(CallLimiter& limiter);
    ReadPermit(const ReadPermit&) = delete;
    ReadPermit& operator=(const ReadPermit&) = delete;
    ~ReadPermit();

   private:
    CallLimiter& limiter_;
    std::list<Clock::time_point>::iterator expiry_;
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
  std::condition_variable permit_returned_;
  Use all_;
  Use large_;
  std::list<Clock::time_point> permits_;  // When each expires, soonest first.
};

}  // namespace reaxis::server
