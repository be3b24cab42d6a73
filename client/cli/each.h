// stack --each: a chain runs on every input, and the results make one batch.
#pragma once

#include <memory>

#include "client/cli/inputs.h"
#include "reaxis/client.h"

namespace reaxis::cli {

// With a null `client` the chain runs here. The batch waits in memory or in the spill folder, and
// what it takes comes off the limits in `options`.
absl::StatusOr<Batch> RunOnEach(const Request& request, const Chain& chain, const Inputs& inputs,
                                std::unique_ptr<Client> client, EngineOptions& options);

}  // namespace reaxis::cli
