// Makes the calls of many threads share one memory limit.
#pragma once

#include <condition_variable>
#include <list>
#include <mutex>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "reaxis/tensor.h"

namespace reaxis::embedded {

// Calls go in order of arrival. An eighth of the memory is left for small calls to pass those that
// wait, since one of them may be what a running call's lazy input is waiting for. Safe across
// threads.
class MemoryGate {
 public:
  // The memory that one call holds until it is destroyed.
  class Reservation {
   public:
    explicit Reservation(MemoryGate& gate) : gate_(gate) {}
    Reservation(const Reservation&) = delete;
    Reservation& operator=(const Reservation&) = delete;
    ~Reservation();

    // Waits until `bytes` are free, or `interrupt` gives an error. More than largest() counts as
    // that much. A call that another one makes on its own thread does not wait.
    absl::Status Take(Index bytes, absl::FunctionRef<absl::Status()> interrupt);

   private:
    MemoryGate& gate_;
    Index* share_ = nullptr;  // Where the bytes came from.
    Index bytes_ = 0;
  };

  explicit MemoryGate(Index capacity)
      : largest_(capacity - capacity / 8), free_(largest_), free_for_passing_(capacity / 8) {}

  // The most that one call may plan for.
  Index largest() const { return largest_; }

 private:
  const Index largest_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::list<const Reservation*> queue_;
  Index free_;
  Index free_for_passing_;
};

}  // namespace reaxis::embedded
