// The memory for requests that may be far larger than 4 MiB, as KServe's are.
//
// gRPC tells a message's size only once it has all of it, and a read cannot be paused. So a call
// starts to read only when there is room for the largest message, and gives back what it turns out
// not to need. A read that has stalled counts for only what has come, so that silent callers
// hold nobody up for long.
#pragma once

#include <condition_variable>
#include <list>
#include <mutex>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "server/clock.h"
#include "server/stream.h"

namespace reaxis::server {

// Calls go in order of arrival. Safe across threads.
class MessageRoom {
 public:
  // What one call holds, which is given back on destruction.
  class Claim {
   public:
    Claim(MessageRoom& room, const Stream& stream) : room_(room), stream_(stream) {}
    Claim(const Claim&) = delete;
    Claim& operator=(const Claim&) = delete;
    ~Claim() { Hold(0); }

    // Blocks until the call may read, `timeout` passes (busy), or `interrupt` gives an error.
    // That is asked each time that the call has slept for 50 ms.
    absl::Status Wait(Duration timeout, absl::FunctionRef<absl::Status()> interrupt);

    // Tells that the read is over, and how much of the message the call still has.
    void Hold(Index bytes);

   private:
    friend class MessageRoom;

    MessageRoom& room_;
    const Stream& stream_;
    std::condition_variable wake_;
    Index bytes_ = 0;
    // During the read: when it last made progress, and how much had arrived by then.
    Clock::time_point progressed_;
    Index arrived_ = 0;
  };

  MessageRoom(Index capacity, Index largest_message)
      : capacity_(capacity), largest_(largest_message) {}

 private:
  void Count(Claim& claim, Index bytes);
  void RecountReads();

  const Index capacity_;
  const Index largest_;
  std::mutex mutex_;
  std::list<Claim*> queue_;
  std::list<Claim*> reads_;
  Index used_ = 0;
};

}  // namespace reaxis::server
