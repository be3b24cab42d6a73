#include "core/io/writeback.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>

#include "core/base/status.h"

namespace reaxis {
namespace {

// A stretch of this length is long enough for any disk to write at full speed.
constexpr Index kRipeBytes = Index{4} << 20;
// No signal interrupts a wait for the disk, so no call asks it for more than this.
constexpr Index kStepBytes = Index{16} << 20;
// This bounds the memory at a few MiB. Stretches that are forgotten are left for Sync.
constexpr std::size_t kMostStretches = 1 << 16;

}  // namespace

void Writeback::Wrote(Index offset, Index size) {
  if (stretches_.size() == kMostStretches) stretches_.clear();
  Index end = offset + size;
  if (const auto next = stretches_.extract(end)) end = next.mapped();
  auto stretch = stretches_.lower_bound(offset);
  if (stretch != stretches_.begin() && std::prev(stretch)->second == offset) {
    (--stretch)->second = end;
  } else {
    stretch = stretches_.insert_or_assign(stretch, offset, end);
  }
  if (end - stretch->first < kRipeBytes) return;
  for (Index at = stretch->first; at < end; at += kStepBytes) {
    ripe_.emplace_back(at, std::min(kStepBytes, end - at));
  }
  stretches_.erase(stretch);

  if (sending_.valid() && sending_.wait_for(std::chrono::seconds(0)) != std::future_status::ready) {
    return;
  }
  // If no thread can be started, this never runs, and Sync sends everything.
  sending_ = std::async(
      std::launch::async | std::launch::deferred, [this, ranges = std::exchange(ripe_, {})] {
        for (const auto& [start, length] : ranges) {
          if (stopping_) return;
          // This only starts the writes, and leaves their errors for Sync to report.
          ::sync_file_range(file_.descriptor(), start, length, SYNC_FILE_RANGE_WRITE);
        }
      });
}

absl::Status Writeback::Sync(Index size) {
  constexpr Index kAhead = 4 * kStepBytes;  // Keeps the disk busy during each wait.
  stopping_ = true;
  const int descriptor = file_.descriptor();
  int error = 0;
  for (Index at = 0; at < size && error == 0; at += kStepBytes) {
    ::sync_file_range(descriptor, at, kStepBytes, SYNC_FILE_RANGE_WRITE);
    // A wait takes the error that fsync would have reported. Some systems lack the call.
    if (at >= kAhead &&
        ::sync_file_range(descriptor, at - kAhead, kStepBytes, SYNC_FILE_RANGE_WAIT_AFTER) != 0 &&
        errno != ENOSYS && errno != EINVAL && errno != EPERM) {
      error = errno;
    }
  }
  if (error == 0 && ::fsync(descriptor) != 0 && errno != EINVAL) error = errno;
  return error == 0 ? absl::OkStatus() : SystemError(Cat("cannot write ", file_.name()), error);
}

}  // namespace reaxis
