// Checks a chain against its inputs and turns its steps into primitives. Every mistake that a
// caller can make in a chain is found here or by the parser.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "core/ops/primitive.h"
#include "core/ops/step.h"

namespace reaxis {

struct InputSpec {
  std::string_view name;
  TensorSpec spec;
  // The elements, where the tensor is a short list of integers that was at hand: permute(@p) needs
  // them before any data flows.
  std::optional<Indices> values;
};

// What messages call an input: "input 0", or "input 2 (@mask)".
std::string InputLabel(std::size_t number, std::string_view name);

struct ResolvedStep {
  std::vector<Primitive> primitives;
  TensorSpec result;  // The first result, where there are several.
  std::string note;   // What explain adds to the step's line; mostly empty.
};

struct ResolvedChain {
  std::vector<ResolvedStep> steps;
  std::vector<OutputSpec> outputs;
};

// Also checks the inputs: their count, their names and their sizes. A message reads
// "step 1 (permute): axis 3 is out of range for shape [2,3,4]".
absl::StatusOr<ResolvedChain> Resolve(const Chain& chain, std::span<const InputSpec> inputs);

}  // namespace reaxis
