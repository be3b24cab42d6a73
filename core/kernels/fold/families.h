// The families of reducers. Each is compiled on its own, once for every SIMD target.
#pragma once

#include <optional>

#include "core/kernels/fold/reducer.h"

namespace reaxis::folding {

// min, max, linf and the arg ops.
Reducer ExtremeReducer(const ReducerRequest& request);

// count_nonzero, any and all.
Reducer CountReducer(const ReducerRequest& request);

// The sums, moments and products of integers that are kept exactly. Nothing for the others.
std::optional<Reducer> IntegerReducer(const ReducerRequest& request);

// Sums, norms, moments and products in float64. With `narrow` the elements fit in float32 and the
// result needs no more precision than that, so the totals need no compensation.
Reducer FloatReducer(const ReducerRequest& request, bool narrow);
Reducer LogsumexpReducer(const ReducerRequest& request, bool narrow);
Reducer ComparisonReducer(const ReducerRequest& request, bool narrow);

}  // namespace reaxis::folding
