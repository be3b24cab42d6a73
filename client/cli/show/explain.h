#pragma once

#include "client/cli/destination.h"
#include "client/cli/tasks.h"

namespace reaxis::cli {

// Prints the plan of each task. For rules it prints the tensors that each would take and make, with
// the cost of each use, and then those that would pass through. `contents` has no jobs.
absl::Status Explain(Runner& runner, const Tasks& tasks, const Destination& destination,
                     const Contents& contents, bool json);

}  // namespace reaxis::cli
