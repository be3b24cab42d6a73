#pragma once

#include "absl/status/status.h"
#include "client/cli/request.h"

namespace reaxis::cli {

// Fails unless the server is serving. Prints its limits, its pipelines and its resident tensors.
absl::Status ShowStatus(const Request& request);

}  // namespace reaxis::cli
