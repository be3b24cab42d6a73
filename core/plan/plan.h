#pragma once

#include <vector>

#include "core/ops/step.h"
#include "reaxis/transformer.h"

namespace reaxis {

struct Limits {
  Index memory = kMaxIndex;
  Index spill = kMaxIndex;
};

// The fields mean what they do in Description.
struct Cost {
  Index passes = 0;
  Index bytes_moved = 0;
  Index memory_bytes = 0;
  Index spill_bytes = 0;
  Index work = 0;
  Index output_bytes = 0;
};

struct Plan {
  std::vector<OutputSpec> outputs;
  Cost cost;
};

// `chain` is the one that was planned.
Description Describe(const Chain& chain, const Plan& plan);

}  // namespace reaxis
