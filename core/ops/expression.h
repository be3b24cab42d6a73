// Lowers an expression: one node of the graph for each operation.
#pragma once

#include "absl/status/statusor.h"
#include "core/ops/lowering.h"

namespace reaxis {

// A narrow float is computed in float32, and rounded once, here at the end.
absl::StatusOr<Value> LowerExpression(const Term& expression, Lowering& lowering);

}  // namespace reaxis
