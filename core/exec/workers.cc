#include "core/exec/workers.h"

#include <pthread.h>

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <optional>
#include <system_error>
#include <thread>
#include <vector>

#include "absl/base/attributes.h"
#include "absl/cleanup/cleanup.h"
#include "core/base/hand_over.h"
#include "oneapi/tbb/global_control.h"
#include "oneapi/tbb/info.h"
#include "oneapi/tbb/parallel_for.h"
#include "oneapi/tbb/partitioner.h"
#include "oneapi/tbb/task_arena.h"

namespace reaxis {
namespace {

// oneTBB ends the process when it cannot start a thread, as under a limit on a container's tasks.
// So we try first, and where threads are short, leave half of them to the rest of the program.
int AffordableThreads(int wanted) {
  if (wanted == 1) return 1;
  std::mutex gate;
  std::vector<std::jthread> trial;
  const std::lock_guard closed(gate);
  try {
    while (std::ssize(trial) <= wanted) {
      trial.emplace_back([&gate] { const std::lock_guard passed(gate); });
    }
  } catch (const std::system_error&) {
    return std::max(static_cast<int>(trial.size()) / 2, 1);
  }
  return wanted;
}

// oneTBB does not survive a fork: the child has its locks and its list of threads, but no threads.
std::atomic<bool> tbb_is_inherited = false;

void NoteUseOfTbb() {
  static std::once_flag noted;
  std::call_once(noted,
                 [] { ::pthread_atfork(nullptr, nullptr, [] { tbb_is_inherited = true; }); });
}

}  // namespace

class Workers::Pool {
 public:
  explicit Pool(int threads) : threads_(threads), arena_(threads) {
    if (threads == 1 || tbb_is_inherited) return;
    NoteUseOfTbb();
    // oneTBB would otherwise start no more threads than there are cores.
    if (threads > tbb::info::default_concurrency()) {
      allowance_.emplace(tbb::global_control::max_allowed_parallelism, threads);
    }
    // It starts a thread only when there is work for it, and by then none may be left to have.
    int arrived = 0;
    const auto deadline = std::chrono::steady_clock::now() + kLongestStart;
    Run(threads, [&] {
      std::unique_lock lock(mutex_);
      if (++arrived == threads) changed_.notify_all();
      changed_.wait_until(lock, deadline, [&] { return arrived == threads; });
    });
  }

  int threads() const { return threads_; }

  void Run(int copies, absl::FunctionRef<void()> work) {
    if (threads_ == 1 || tbb_is_inherited) return RunInTurn(copies, work);
    // ThreadSanitizer cannot see how oneTBB passes these closures to other threads.
    const auto copy = [&](int) ABSL_ATTRIBUTE_NO_SANITIZE_THREAD {
      NoteTakenOver(&copies);
      work();
      NoteHandedOver(&work);
    };
    const auto share = [&]() ABSL_ATTRIBUTE_NO_SANITIZE_THREAD {
      tbb::parallel_for(0, copies, copy, tbb::simple_partitioner());
    };
    NoteHandedOver(&copies);
    // Isolated, so that a caller who waits for its own tasks does not take on another run's.
    arena_.execute([&]()
                       ABSL_ATTRIBUTE_NO_SANITIZE_THREAD { tbb::this_task_arena::isolate(share); });
    NoteTakenOver(&work);
  }

 private:
  // Another arena of the process may be keeping oneTBB's threads busy.
  static constexpr std::chrono::milliseconds kLongestStart{100};

  // Does without oneTBB, whose arena of one thread would start a second for the callers who wait.
  void RunInTurn(int copies, absl::FunctionRef<void()> work) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this, ticket = tickets_++] { return served_ == ticket; });
    lock.unlock();
    const absl::Cleanup next = [&] {
      lock.lock();
      ++served_;
      changed_.notify_all();
    };
    std::vector<std::jthread> helpers;
    try {
      while (std::ssize(helpers) + 1 < std::min(copies, threads_)) helpers.emplace_back(work);
    } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): fewer threads will do.
    }
    work();
  }

  const int threads_;
  std::optional<tbb::global_control> allowance_;
  tbb::task_arena arena_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::uint64_t tickets_ = 0;
  std::uint64_t served_ = 0;
};

Workers::Workers(int threads) : threads_(threads) {}
Workers::~Workers() = default;

int Workers::Start() {
  std::call_once(started_, [this] { pool_ = std::make_unique<Pool>(AffordableThreads(threads_)); });
  return pool_->threads();
}

void Workers::Run(int copies, absl::FunctionRef<void()> work) {
  Start();
  pool_->Run(copies, work);
}

void Workers::RunBriefly(int copies, absl::FunctionRef<void()> work) {
  ++brief_runs_;
  const absl::Cleanup leave = [this] {
    const std::lock_guard lock(mutex_);
    if (--brief_runs_ == 0) brief_work_done_.notify_all();
  };
  Run(copies, work);
}

void Workers::WaitForBriefWork(std::chrono::steady_clock::duration longest) {
  std::unique_lock lock(mutex_);
  brief_work_done_.wait_for(lock, longest, [this] { return brief_runs_ == 0; });
}

}  // namespace reaxis
