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
constexpr auto kTurn = std::chrono::milliseconds(50);
// A run's work counts as brief until it has taken this long, beyond the time that the run has spent
// on other things, such as waiting for an upload.
constexpr auto kHeadStart = std::chrono::milliseconds(5);
constexpr auto kTimeBetweenAsks = std::chrono::milliseconds(2);

}  // namespace

std::optional<TaskQueue::Range> TaskQueue::Claim() {
  const Index left = tasks_ - next_.load(std::memory_order_relaxed);
  if (left <= 0 || runner_.Interrupted()) return std::nullopt;
  // Claims shrink toward the end, so that the threads finish together.
  const Index size = std::min(threads_ > 1 ? CeilDiv(left, 2 * threads_) : left, largest_claim_);
  if (left < tasks_ && Clock::now() > turn_ends_) return std::nullopt;
  if (steps_aside_ && runner_.workers_.has_brief_work()) return std::nullopt;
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
  if (!first_share_) first_share_ = Clock::now();
  while (queue.next_ < tasks && !Interrupted()) TakeTurn(queue, work_and_publish);
  return interrupted_ ? interruption_ : absl::OkStatus();
}

void TaskRunner::TakeTurn(TaskQueue& queue, absl::FunctionRef<void()> work) {
  const Clock::time_point start = Clock::now();
  const bool is_brief = sharing_ < kHeadStart + (start - *first_share_ - sharing_);
  // However much brief work comes, a long job waits for it only half of the time.
  queue.steps_aside_ = !is_brief && 2 * stepped_aside_ < sharing_;
  std::once_flag started;
  const auto turn = [&] {
    std::call_once(started,
                   [&] { queue.turn_ends_ = Clock::now() + (is_brief ? kHeadStart : kTurn); });
    if (queue.next_ < queue.tasks_) work();
  };
  if (is_brief) {
    workers_.RunBriefly(queue.threads_, turn);
  } else {
    if (queue.steps_aside_) workers_.WaitForBriefWork(kTurn);
    stepped_aside_ += Clock::now() - start;
    workers_.Run(queue.threads_, turn);
  }
  sharing_ += Clock::now() - start;
}

bool TaskRunner::Interrupted() {
  if (!options_.interrupt) return false;
  const std::unique_lock lock(asking_, std::try_to_lock);
  Clock::time_point& next_ask =
      std::this_thread::get_id() == starter_ ? starters_next_ask_ : next_ask_;
  if (lock.owns_lock() && !interrupted_ && Clock::now() >= next_ask) {
    interruption_ = options_.interrupt();
    interrupted_ = !interruption_.ok();
    next_ask = Clock::now() + kTimeBetweenAsks;
  }
  return interrupted_;
}

}  // namespace reaxis
