// Short ways to put a question to a real Engine.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "reaxis/engine.h"
#include "tests/support/expected.h"
#include "tests/support/values.h"

namespace reaxis::testing {

// Made at the first call with these options, and kept. A limit of 0 is the default.
Engine& SharedEngine(int threads = 2, Index memory_limit = 0);

// The chain's first output. The chain must be valid.
Tensor Apply(std::string_view chain, const std::vector<Tensor>& inputs);

// What the chain costs from memory to memory. The chain must be valid.
Description Explain(std::string_view chain, const std::vector<Tensor>& inputs);

// The message of the INVALID_ARGUMENT that refuses the chain; empty for any other outcome.
std::string Refusal(std::string_view chain, const std::vector<Tensor>& inputs);

// Runs the chain on each SIMD target. Empty if every output is as expected; otherwise what is
// wrong, and on which target and inputs.
std::string Fault(std::string_view chain, const std::vector<Tensor>& inputs,
                  std::span<const Expected> expected);

// The same for one output with just these values, which repeat to fill it.
std::string Fault(std::string_view chain, const std::vector<Tensor>& inputs, const TensorSpec& spec,
                  const std::vector<Real>& values);

// The same, against the reference.
std::string Fault(std::string_view chain, const std::vector<Tensor>& inputs);

// A stream of any size that is never in memory: fill(offset, bytes) makes each part as it is read.
Input GeneratedInput(const TensorSpec& spec, std::function<void(Index, std::span<std::byte>)> fill);

// How many random cases to try: `usual` times $REAXIS_TEST_EFFORT, and at least one. That is 1
// unless set, or a quarter under a sanitizer.
Index Rounds(Index usual);

std::vector<DType> RealDTypes();

}  // namespace reaxis::testing
