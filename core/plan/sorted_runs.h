// How a group lies in a store while it is sorted run by run.
#pragma once

#include <algorithm>

#include "core/tensor/shape.h"

namespace reaxis {

// A group of `length` elements is cut into runs of `run`. The first `keep` of each run, once it is
// sorted, are stored end to end. A group that is one run is the finished result.
struct SortedRuns {
  Index count() const { return CeilDiv(length, run); }

  // Where a run starts among the group's stored elements. The run after the last starts at the end.
  Index Start(Index number) const {
    const Index last = count() - 1;
    if (number <= last) return number * std::min(run, keep);
    return Start(last) + std::min(length - last * run, keep);
  }
  Index stored() const { return Start(count()); }

  Index length = 1;
  Index run = 1;
  Index keep = 1;
};

}  // namespace reaxis
