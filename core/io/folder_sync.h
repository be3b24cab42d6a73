// Gets the files of a new folder onto the disk while more are being written, so that the wait at
// the end is short.
#pragma once

#include <future>
#include <mutex>
#include <set>
#include <string>

#include "core/io/file.h"

namespace reaxis {

// Safe across threads, but for Finish, which comes after all else.
class FolderSync {
 public:
  explicit FolderSync(const File& folder) : folder_(folder) {}

  // Notes that a file or a folder within it has changed, and by how many bytes.
  void Changed(const std::string& name, Index bytes);

  // Returns an errno value, which is 0 once all that was noted is on the disk.
  int Finish();

 private:
  using Names = std::set<std::string>;

  int Sync(const Names& names) const;
  void EndBatch();

  const File& folder_;
  std::mutex mutex_;
  Names waiting_;
  Index waiting_bytes_ = 0;
  bool has_forgotten_ = false;  // Some names, because there were too many.
  int error_ = 0;
  std::future<int> batch_;
};

}  // namespace reaxis
