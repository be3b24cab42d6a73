// What steps add sorts and quantiles to a graph with.
#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "core/ops/value.h"
#include "core/tensor/ordering.h"

namespace reaxis {

// The tensor as a matrix with a row for each group.
Value AsRows(const Value& x, const Indices& axes);

// Gives the results that `sorting` asks for, with `keep` elements along the axis, which may be
// none. The tensor is real. Fails if a result's size overflows.
absl::StatusOr<std::vector<Value>> AddSorting(const Sorting& sorting, const Value& x,
                                              DimensionIndex axis);

// The operands are a real tensor and perhaps a mask of its shape. The result has an axis for `q`,
// and then those that are not among `axes`, which ascend. Fails if its size overflows.
absl::StatusOr<Value> AddQuantiles(const Quantiles& quantiles, std::vector<Value> operands,
                                   const Indices& axes);

}  // namespace reaxis
