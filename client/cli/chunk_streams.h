// A server takes and gives row-major bytes. These turn chunks into those and back, each by a run of
// the local executor on a thread of its own, so both stay within the memory limit.
#pragma once

#include <span>

#include "absl/functional/function_ref.h"
#include "core/exec/executor.h"

namespace reaxis::cli {

// Calls `call` with a sequential store for each chunked input, and a sequential sink for a chunked
// one. The others are passed as they are.
absl::Status RunWithStreams(Executor& executor, std::span<const Input> inputs, Sink& sink,
                            absl::FunctionRef<absl::Status(std::span<const Input>, Sink&)> call);

}  // namespace reaxis::cli
