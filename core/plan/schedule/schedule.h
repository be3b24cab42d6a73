#pragma once

#include "absl/status/status.h"
#include "core/plan/plan.h"

namespace reaxis {

// Fits lowered passes to the request: puts each temporary in memory or in the spill, chooses boxes,
// adds the passes that streams and awkward files need, and works out the cost.
absl::Status Schedule(const PlanRequest& request, Plan& plan);

}  // namespace reaxis
