// Spreads the tasks of a run over threads, and notices when the run is interrupted.
#pragma once

#include <atomic>
#include <chrono>
#include <mutex>
#include <optional>
#include <thread>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "core/exec/workers.h"
#include "reaxis/transformer.h"

namespace reaxis {

class TaskRunner;

// Hands out task numbers, each once.
class TaskQueue {
 public:
  struct Range {
    Index first;
    Index end;
  };

  // Nothing when the caller should return: no task is left, the run is interrupted, or it is time
  // to let other runs have the thread.
  std::optional<Range> Claim();

  // Calls visit(number) for each task that can be claimed.
  template <typename Visit>
  void ForEach(Visit visit) {
    while (const auto claim = Claim()) {
      for (Index number = claim->first; number < claim->end; ++number) visit(number);
    }
  }

 private:
  friend class TaskRunner;

  TaskQueue(TaskRunner& runner, Index tasks, Index largest_claim, int threads)
      : runner_(runner), tasks_(tasks), largest_claim_(largest_claim), threads_(threads) {}

  TaskRunner& runner_;
  const Index tasks_;
  const Index largest_claim_;
  const int threads_;
  std::chrono::steady_clock::time_point turn_ends_ = std::chrono::steady_clock::time_point::max();
  bool steps_aside_ = false;  // For the brief work of other runs.
  std::atomic<Index> next_ = 0;
};

// One run's use of the workers.
class TaskRunner {
 public:
  TaskRunner(Workers& workers, const RunOptions& options) : workers_(workers), options_(options) {}

  int threads() const { return workers_.threads(); }

  // Calls `work` until the queue is empty. `bytes` is about what all tasks read and write together;
  // if that is little, they run on this thread and wake no other. Other runs wait for the threads,
  // so the only I/O in `work` is that of chunks and of a ConcurrentStore.
  absl::Status Share(Index tasks, Index bytes, absl::FunctionRef<void(TaskQueue&)> work);

  // Cheap, and safe on any thread. Once true it stays so.
  bool Interrupted();

  // The interruption, if any. This too is safe on any thread.
  absl::Status Check() { return Interrupted() ? interruption_ : absl::OkStatus(); }

 private:
  friend class TaskQueue;

  void TakeTurn(TaskQueue& queue, absl::FunctionRef<void()> work);

  Workers& workers_;
  const RunOptions& options_;
  std::optional<std::chrono::steady_clock::time_point> first_share_;
  std::chrono::steady_clock::duration sharing_{};        // The time spent in Share since then.
  std::chrono::steady_clock::duration stepped_aside_{};  // A part of that time.
  std::atomic<bool> interrupted_ = false;
  const std::thread::id starter_ = std::this_thread::get_id();
  std::mutex asking_;  // Guards the three below.
  std::chrono::steady_clock::time_point next_ask_;
  // The thread that started the run has a clock of its own, for only it may be able to see a cause.
  std::chrono::steady_clock::time_point starters_next_ask_;
  absl::Status interruption_;
};

}  // namespace reaxis
