// Checks a chain against its inputs and turns it into a graph of primitives. Every mistake that a
// caller can make in a chain is found here or by the parser.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "core/ops/axis_labels.h"
#include "core/ops/graph.h"
#include "core/ops/step.h"

namespace reaxis {

struct InputSpec {
  std::string_view name;
  TensorSpec spec;
  // The elements, where the tensor is a short list of integers that was at hand: permute(@p) needs
  // them before any data flows.
  std::optional<Indices> values;
  std::span<const std::string> axis_names;  // None, or one for each axis.
};

// What messages call an input: "input 0", or "input 2 (@mask)".
std::string InputLabel(std::size_t number, std::string_view name);

// What explain says about one step.
struct ResolvedStep {
  std::vector<OutputSpec> results;  // A lone one has no name.
  std::string note;                 // Mostly empty.
  bool surprises = false;           // Whether the note is worth showing to whoever runs the step.
  // The number of each axis that its arguments call by name, and where that name is written.
  std::vector<std::pair<Place, DimensionIndex>> named_axes;
};

struct ResolvedChain {
  Graph graph;
  std::vector<ResolvedStep> steps;      // Of all statements, in order.
  std::vector<OutputSpec> outputs;      // One for each output of the graph.
  std::vector<AxisLabels> output_axes;  // Likewise.
};

// Also checks the inputs: their count, their names and their sizes. A message reads
// "step 1 (permute): axis 3 is out of range for shape [2,3,4]".
absl::StatusOr<ResolvedChain> Resolve(const Chain& chain, std::span<const InputSpec> inputs);

}  // namespace reaxis
