// The threads that all runs of an executor share.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>

#include "absl/functional/function_ref.h"

namespace reaxis {

// Safe across threads.
class Workers {
 public:
  explicit Workers(int threads);
  ~Workers();

  int threads() const { return threads_; }

  // Starts the threads, unless that has been done, and returns how many compute: fewer than were
  // asked for where the system allows no more.
  int Start();

  // Calls `work` that many times, side by side where threads are free. Callers who find none free
  // are served in turn.
  void Run(int copies, absl::FunctionRef<void()> work);

  // Calls `work` on this thread, beside the workers, if they are busy. It is for brief work, which
  // would spend far longer waiting for its turn. Only as many callers as there are workers may do
  // this at one time; for any other, and when the workers are free, it does nothing.
  void RunBesideIfBusy(absl::FunctionRef<void()> work);

 private:
  class Pool;

  const int threads_;
  std::atomic<int> runs_ = 0;  // The calls of Run that are under way or waiting.
  std::atomic<int> beside_ = 0;
  std::once_flag started_;
  std::unique_ptr<Pool> pool_;
};

}  // namespace reaxis
