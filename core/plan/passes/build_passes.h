#pragma once

#include "core/plan/plan.h"

namespace reaxis {

// Turns primitives into the plan's stores and passes, as if memory had no limit and every store
// could be read at will. The last passes copy the outputs that are not empty, in order. Fails if
// the plan grows past kLargestPlan.
absl::Status BuildPasses(const Graph& graph, const PlanRequest& request, Plan& plan);

}  // namespace reaxis
