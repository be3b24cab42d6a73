// Random valid chains, with inputs for them.
#pragma once

#include <string>
#include <vector>

#include "core/ops/step.h"
#include "tests/support/random.h"

namespace reaxis::testing {

struct Case {
  Chain chain;
  std::vector<Tensor> inputs;
};

// Draws from every step, option and dtype, and a third of the time a program of several statements.
// The first input has up to about `elements` elements, and no tensor has more than a few times as
// many.
Case RandomCase(Random& random, Index elements, Index max_steps);

// The chain and the inputs' specs, to report a failure.
std::string ToText(const Case& drawn);

}  // namespace reaxis::testing
