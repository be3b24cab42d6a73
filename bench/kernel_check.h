#pragma once

#include <vector>

#include "core/ops/step.h"
#include "reaxis/engine.h"

namespace reaxis::testing {

// Compares a benchmark's outputs with the reference, or as many of their rows as that has time for.
absl::Status CheckOutputs(Engine& engine, const Chain& chain, std::vector<Tensor> inputs,
                          std::vector<Tensor> outputs);

}  // namespace reaxis::testing
