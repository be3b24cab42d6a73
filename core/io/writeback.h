#pragma once

#include <atomic>
#include <future>
#include <map>
#include <utility>
#include <vector>

#include "core/io/file.h"

namespace reaxis {

// Sends a file to the disk while it is still being written, so that the disk works while we compute
// and the final sync is short. Scattered writes wait until they join into long stretches.
class Writeback {
 public:
  // `file` must outlive it.
  explicit Writeback(const File& file) : file_(file) {}
  ~Writeback() { stopping_ = true; }

  void Wrote(Index offset, Index size);

  // Returns once all `size` bytes are on the disk.
  absl::Status Sync(Index size);

 private:
  const File& file_;
  std::map<Index, Index> stretches_;           // Maps the start of each short stretch to its end.
  std::vector<std::pair<Index, Index>> ripe_;  // The offsets and sizes that are to be sent next.
  std::atomic<bool> stopping_ = false;
  std::future<void> sending_;
};

}  // namespace reaxis
