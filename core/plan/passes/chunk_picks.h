// Turns a `take` of a few listed positions from a chunked input into slices. A gather would have
// all of the input decoded, and slices only the chunks that they touch.
#pragma once

#include <optional>

#include "core/plan/passes/flow.h"

namespace reaxis {

// Gives nothing unless the indices are a short list, which leaves out at least half of the chunks.
std::optional<Flow> PickFromChunks(const PlanRequest& request, Plan& plan, const Gather& gather,
                                   std::span<const Flow> operands);

}  // namespace reaxis
