// What the planner does for inputs that are decoded from image files.
#pragma once

#include "core/plan/plan.h"

namespace reaxis {

// Streams are read one after the other, so a run needs the memory of only one decoder. Fails if
// that is more than the limit.
absl::StatusOr<Index> MemoryForDecoding(const PlanRequest& request);

Index WorkOfDecoding(std::span<const Input> inputs);

// A box of rows and columns that holds all that the plan reads of a store, which is an image of
// `stored`. It is empty if nothing is read.
Box PixelsRead(const Plan& plan, StoreId store, const TensorSpec& stored);

}  // namespace reaxis
