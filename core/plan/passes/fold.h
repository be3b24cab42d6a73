// Turns reductions and comparisons into fold passes.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/plan/passes/flow.h"

namespace reaxis {

struct FoldOperands {
  Flow tensor;
  std::optional<Flow> other;
  std::optional<Flow> mask;
  std::optional<Flow> labels;
};

// Makes a complex tensor a real one with a last axis of 2.
void SplitIntoParts(Plan& plan, Flow& flow);

// Returns one flow for each result, which reads the temporary that the new pass writes.
std::vector<Flow> BuildFold(Plan& plan, const Fold& fold, FoldOperands operands);

// The same. `operands` are those of the primitive.
std::vector<Flow> BuildFoldByLabels(Plan& plan, const FoldByLabels& by, std::span<Flow> operands);

}  // namespace reaxis
