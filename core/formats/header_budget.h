// The memory that the names, shapes and metadata of a command's files take. A reader counts before
// it keeps anything, so that a header which is too large is refused while it is still on the disk.
#pragma once

#include <algorithm>

#include "absl/status/status.h"
#include "core/tensor/shape.h"

namespace reaxis {

class HeaderBudget {
 public:
  // Each tensor will give `results` results, which cost more on their way into an npz file.
  explicit HeaderBudget(Index memory_limit = kMaxIndex, Index results = 1, bool to_npz = false)
      : limit_(memory_limit), results_(results), to_npz_(to_npz) {}

  // Counts tensors whose names take `name_bytes` together, with all that a command keeps for them.
  void AddTensors(Index count, Index name_bytes);
  // Counts other memory that stays in use.
  void Add(Index bytes) { kept_ = SaturatingAdd(kept_, bytes); }
  // Counts memory that is needed for a moment. Only the largest such amount matters.
  void Borrow(Index bytes) { borrowed_ = std::max(borrowed_, bytes); }

  // A reader that finds this true goes on counting, so that Check can name the limit that would do.
  bool exceeded() const;
  absl::Status Check() const;

  // The part of the memory limit that remains for running chains.
  Index left() const { return limit_ - Excess(); }

 private:
  // What does not fit in the room that the program has above its limit.
  Index Excess() const;

  Index limit_;
  Index results_;
  bool to_npz_;
  Index kept_ = 0;
  Index borrowed_ = 0;
};

}  // namespace reaxis
