// The headers that a caller adds to its calls. gRPC ends the process on one that is malformed.
#pragma once

#include "absl/status/statusor.h"
#include "reaxis/client.h"

namespace reaxis::client {

// Checks `more`, and adds it with its keys in lower case. It replaces entries that have its keys.
absl::Status AddMetadata(const CallMetadata& more, CallMetadata& metadata);

}  // namespace reaxis::client
