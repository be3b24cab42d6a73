#pragma once

#include "absl/status/status.h"
#include "client/cli/request.h"

namespace reaxis::cli {

// Opens the inputs, makes a task of each picked tensor, works out the shapes of the results,
// and lets the destination's format run the tasks into its sinks.
absl::Status RunCommand(const Request& request);

}  // namespace reaxis::cli
