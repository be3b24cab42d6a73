// The adapter for the protocol reaxis.v1.TensorService.
#pragma once

#include "absl/status/status.h"
#include "server/job_runner.h"
#include "server/stream.h"
#include "wire/protocol.h"

namespace reaxis::server {

// Serves one call from its start to its end.
absl::Status ServeTensorCall(JobRunner& runner, wire::Method method, Stream& stream);

}  // namespace reaxis::server
