// The threads that all runs of an executor share.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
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

  // The same for work that will take far less time than a turn. Until it is done, has_brief_work()
  // asks long jobs to step aside.
  void RunBriefly(int copies, absl::FunctionRef<void()> work);
  bool has_brief_work() const { return brief_runs_.load(std::memory_order_relaxed) > 0; }
  void WaitForBriefWork(std::chrono::steady_clock::duration longest);

 private:
  class Pool;

  const int threads_;
  std::atomic<int> brief_runs_ = 0;
  std::mutex mutex_;
  std::condition_variable brief_work_done_;
  std::once_flag started_;
  std::unique_ptr<Pool> pool_;
};

}  // namespace reaxis
