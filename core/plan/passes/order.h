// Turns sorts, quantiles and running sums into passes.
#pragma once

#include <vector>

#include "core/plan/passes/flow.h"

namespace reaxis {

// Each flow that these return reads a temporary which the new pass writes.
std::vector<Flow> BuildOrder(Plan& plan, const Ordering& ordering, std::vector<Flow> operands);
std::vector<Flow> BuildSuppress(Plan& plan, const Suppress& suppress, std::vector<Flow> operands);

Flow BuildRunningSum(Plan& plan, Flow flow, DType result);

}  // namespace reaxis
