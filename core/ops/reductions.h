// The table of reductions and comparisons.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "core/tensor/fold_op.h"
#include "reaxis/tensor.h"

namespace reaxis {

// The reductions that are no folds, since they need a whole group.
inline constexpr std::string_view kMedianName = "median";
inline constexpr std::string_view kQuantileName = "quantile";

inline bool IsOrderStatistic(std::string_view op) {
  return op == kMedianName || op == kQuantileName;
}

std::span<const ReduceOp> AllReduceOps();
std::span<const CompareOp> AllCompareOps();

// The name in chain text. The protocol's enums find an op by it.
std::string_view OpName(ReduceOp op);
std::string_view OpName(CompareOp op);

// Each name must be one that OpName gives.
ReduceOp ReduceOpNamed(std::string_view name);
CompareOp CompareOpNamed(std::string_view name);

// The ops that reduce takes: the folds, and then the median and the quantile.
std::vector<std::string_view> ReductionNames();
std::vector<std::string_view> CompareOpNames();

// Fails when the op does not take that dtype. For a comparison, `input` is the promoted dtype.
absl::StatusOr<DType> ResultType(ReduceOp op, DType input);
absl::StatusOr<DType> ResultType(CompareOp op, DType input);

// Whether the op has no answer along an empty axis.
bool NeedsAnElement(ReduceOp op);

bool TakesDdof(ReduceOp op);

}  // namespace reaxis
