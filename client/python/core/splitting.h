// Decides whether a program may run on the blocks of an array, each by itself, and still give the
// parts of what it gives for the whole. It follows the axis that is cut through the primitives.
#pragma once

#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "core/ops/step.h"
#include "reaxis/io.h"

namespace reaxis::python {

// How the inputs are cut along one axis of the first.
struct Cut {
  std::vector<Index> axes;  // For each input, or -1 for one that goes whole with each block.
  Index unit = 1;           // Every block is a multiple of this long, and there are at least two.
};

// Where the blocks of an output lie side by side, and how long a unit has become there.
struct OutputCut {
  Index axis = 0;
  Index unit = 1;
};

// `extents` are those that the blocks have. No input is empty. Where a step stands in the way, the
// error is FAILED_PRECONDITION and names it.
absl::StatusOr<std::vector<OutputCut>> FollowCut(const Chain& chain, std::span<const Input> inputs,
                                                 const Cut& cut, std::span<const Index> extents);

}  // namespace reaxis::python
