// A chain once its shapes are known: tensors, and the primitives that make one from others.
#pragma once

#include <vector>

#include "absl/container/inlined_vector.h"
#include "core/ops/primitive.h"

namespace reaxis {

// A position in Graph::values.
using ValueId = int;

struct Node {
  Primitive primitive;
  absl::InlinedVector<ValueId, 3> operands;
  absl::InlinedVector<ValueId, 1> results;
};

// Each value but an input is the result of one node. A value may be unused, and one value may be
// several outputs.
struct Graph {
  std::vector<TensorSpec> values;  // The inputs come first.
  std::vector<Node> nodes;         // Each stands after those that make its operands.
  std::vector<ValueId> outputs;
};

}  // namespace reaxis
