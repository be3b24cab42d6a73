#include "core/io/folder_sync.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <utility>

namespace reaxis {
namespace {

// A disk takes this much in far more time than a commit of the journal.
constexpr Index kBatchBytes = Index{16} << 20;
// Past this, syncing the whole file system takes less time than syncing each file.
constexpr std::size_t kMostWaitingNames = 4096;

}  // namespace

void FolderSync::Changed(const std::string& name, Index bytes) {
  const std::scoped_lock lock(mutex_);
  if (has_forgotten_) return;
  waiting_.insert(name);
  waiting_bytes_ += bytes;
  has_forgotten_ = waiting_.size() > kMostWaitingNames;
  const bool is_busy =
      batch_.valid() && batch_.wait_for(std::chrono::seconds(0)) != std::future_status::ready;
  if (waiting_bytes_ < kBatchBytes || is_busy) return;
  EndBatch();
  waiting_bytes_ = 0;
  // If no thread can be started, Finish runs it.
  batch_ = std::async(std::launch::async | std::launch::deferred,
                      [this, names = std::exchange(waiting_, {})] { return Sync(names); });
}

int FolderSync::Finish() {
  EndBatch();
  if (error_ != 0) return error_;
  if (has_forgotten_) return ::syncfs(folder_.descriptor()) == 0 ? 0 : errno;
  waiting_.insert(".");
  return Sync(waiting_);
}

void FolderSync::EndBatch() {
  const int error = batch_.valid() ? batch_.get() : 0;
  if (error_ == 0) error_ = error;
}

// With all the data on its way first, one commit of the journal serves every file.
int FolderSync::Sync(const Names& names) const {
  for (const bool waits : {false, true}) {
    for (const std::string& name : names) {
      const int descriptor = ::openat(folder_.descriptor(), name.c_str(), O_RDONLY | O_CLOEXEC);
      if (descriptor < 0) return errno;
      const File closer(descriptor, "");
      if (!waits) ::sync_file_range(descriptor, 0, 0, SYNC_FILE_RANGE_WRITE);
      if (waits && ::fsync(descriptor) != 0 && errno != EINVAL) return errno;
    }
  }
  return 0;
}

}  // namespace reaxis
