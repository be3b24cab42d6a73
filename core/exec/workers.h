// The threads that all runs of an executor share.
#pragma once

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

 private:
  class Pool;

  const int threads_;
  std::once_flag started_;
  std::unique_ptr<Pool> pool_;
};

}  // namespace reaxis
