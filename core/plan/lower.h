#pragma once

#include <span>

#include "core/plan/plan.h"

namespace reaxis {

// Turns primitives into the plan's stores and passes, as if memory had no limit and every store
// could be read at will. The last passes copy the outputs that are not empty, in order.
void LowerToPasses(std::span<const ResolvedStep> steps, const PlanRequest& request, Plan& plan);

}  // namespace reaxis
