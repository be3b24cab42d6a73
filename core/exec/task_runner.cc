#include "core/exec/task_runner.h"

#include <algorithm>

#include "core/kernels/copy/copy.h"
#include "core/tensor/shape.h"

namespace reaxis {
namespace {

using Clock = std::chrono::steady_clock;

// One thread moves this much in about the time that another takes to wake.
constexpr Index kBytesPerThread = 256 << 10;
// A claim is long enough for prefetching to get going, and takes under a millisecond.
constexpr Index kLargestClaimBytes = 4 << 20;
// After this, a long job gives up its threads and queues for them again behind any other.
constexpr auto kTurn = std::chrono::milliseconds(20);
// A run need not queue until it has computed for this long, beyond the time that it has spent on
// other things, such as waiting for an upload.
constexpr auto kHeadStart = std::chrono::milliseconds(10);
constexpr auto kTimeBetweenAsks = std::chrono::milliseconds(2);

}  // namespace

std::optional<TaskQueue::Range> TaskQueue::Claim() {
  const Index left = tasks_ - next_.load(std::memory_order_relaxed);
  if (left <= 0 || runner_.Interrupted()) return std::nullopt;
  // Claims shrink toward the end, so that the threads finish together.
  const Index size = std::min(threads_ > 1 ? CeilDiv(left, 2 * threads_) : left, largest_claim_);
  if (left < tasks_ && Clock::now() > turn_ends_) return std::nullopt;
  const Index first = next_.fetch_add(size, std::memory_order_relaxed);
  if (first >= tasks_) return std::nullopt;
  return Range{first, std::min(first + size, tasks_)};
}

absl::Status TaskRunner::Share(Index tasks, Index bytes, absl::FunctionRef<void(TaskQueue&)> work) {
  const int copies = std::clamp<Index>(std::min(bytes / kBytesPerThread, tasks), 1, threads());
  const Index task_bytes = std::max<Index>(bytes / std::max<Index>(tasks, 1), 1);
  TaskQueue queue(*this, tasks, CeilDiv(kLargestClaimBytes, task_bytes), copies);
  const auto work_and_publish = [&] {
    work(queue);
    FenceStreamedWrites();
  };
  if (bytes < 2 * kBytesPerThread) {
    work_and_publish();
    return interrupted_ ? interruption_ : absl::OkStatus();
  }
  const Clock::time_point start = Clock::now();
  if (!first_share_) first_share_ = start;
  if (const auto elsewhere = start - *first_share_ - sharing_; sharing_ < kHeadStart + elsewhere) {
    queue.turn_ends_ = start + kHeadStart;
    workers_.RunBesideIfBusy(work_and_publish);
  }
  while (queue.next_ < tasks && !interrupted_) {
    std::once_flag started;
    workers_.Run(copies, [&] {
      std::call_once(started, [&] { queue.turn_ends_ = Clock::now() + kTurn; });
      if (queue.next_ < tasks) work_and_publish();
    });
  }
  sharing_ += Clock::now() - start;
  return interrupted_ ? interruption_ : absl::OkStatus();
}

bool TaskRunner::Interrupted() {
  if (!options_.interrupt) return false;
  const std::unique_lock lock(asking_, std::try_to_lock);
  if (lock.owns_lock() && !interrupted_ && Clock::now() >= next_ask_) {
    interruption_ = options_.interrupt();
    interrupted_ = !interruption_.ok();
    next_ask_ = Clock::now() + kTimeBetweenAsks;
  }
  return interrupted_;
}

}  // namespace reaxis
