// The slow, obvious meaning of a chain: each step makes a whole new tensor, in plain loops and long
// doubles. It shares no code with Resolve, the planner or the kernels.
#pragma once

#include <span>
#include <vector>

#include "core/ops/step.h"
#include "tests/support/expected.h"

namespace reaxis::testing {

// One Expected for each output. The chain must be valid for the inputs. The bounds allow for the
// rounding of the last step alone, so check a chain that sums before its end step by step.
std::vector<Expected> Reference(const Chain& chain, std::span<const Tensor> inputs);

}  // namespace reaxis::testing
