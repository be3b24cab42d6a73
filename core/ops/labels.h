// Reductions for each label, as the arguments `by` and `groups` ask for.
#pragma once

#include <optional>
#include <vector>

#include "core/ops/lowering.h"

namespace reaxis {

struct Labels {
  Value each;                   // Stretched to the shape of the tensor.
  std::vector<Value> extremes;  // See IndexRange.
  IndexRange range;
  Index groups = 0;
  DimensionIndex axis = 0;  // Along which they lie.
  Indices folded_axes;      // That one among them.
};

// Nothing for a step without them. `folded_axes` ascend.
absl::StatusOr<std::optional<Labels>> FindLabels(const Step& step, Lowering& lowering,
                                                 const Indices& folded_axes);

// As AddFold and AddQuantiles, but each result has one more axis, last, for the labels.
absl::StatusOr<std::vector<Value>> AddFoldByLabels(Fold fold, const Labels& labels,
                                                   std::vector<Value> operands);
absl::StatusOr<Value> AddQuantilesByLabels(const Quantiles& quantiles, const Labels& labels,
                                           const std::vector<Value>& operands);

// Moves that axis to where the labels lay. With `keepdims` the other folded axes come back too.
Value PutLabelsInPlace(const Value& result, const Labels& labels, bool keepdims);

}  // namespace reaxis
