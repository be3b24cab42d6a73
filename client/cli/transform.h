#pragma once

#include "client/cli/destination.h"
#include "client/cli/tasks.h"

namespace reaxis::cli {

// Makes a job of each task, which finds every mistake, and then has the destination's writer run
// them. `contents` has no jobs yet.
absl::Status Transform(const Request& request, const Inputs& files, Runner& runner,
                       const Tasks& tasks, const Destination& destination, Contents contents);

}  // namespace reaxis::cli
