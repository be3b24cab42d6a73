// stack --each: a chain runs on every input, and the results make one batch.
#pragma once

#include <memory>

#include "client/cli/inputs.h"
#include "client/cli/timings.h"
#include "reaxis/client.h"

namespace reaxis::cli {

// With a null `client` the chain runs here. The batch waits in a quarter of `memory_limit` if it
// fits there, and otherwise in `space`, which must outlive it.
absl::StatusOr<Batch> RunOnEach(const Request& request, const Chain& chain, const Inputs& inputs,
                                std::unique_ptr<Client> client, SpoolSpace& space,
                                Index memory_limit, Timings& timings);

}  // namespace reaxis::cli
