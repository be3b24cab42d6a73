#pragma once

#include "reaxis/io.h"

namespace reaxis {

// A local file that many threads may read and prefetch at once. Copying out of the page cache takes
// about as long as a simple fold, so a run shares the reads of a box among its threads.
class ConcurrentStore : public Store {
 public:
  Access access() const final { return Access::kRandom; }
};

}  // namespace reaxis
