// Finds the parts of chunked inputs that a plan reads.
#pragma once

#include "absl/status/status.h"
#include "core/plan/plan.h"

namespace reaxis {

// An input with more windows is one region, since finding those that share no chunk is slow.
inline constexpr Index kMostRegions = 64;

// Makes the passes, which are not yet scheduled, read decoded stores in place of chunked inputs,
// and gives chunked outputs their ChunkPlan. Fails if a chunk is too large for the memory limit.
absl::Status FindChunkRegions(const PlanRequest& request, Plan& plan);

// The memory that is kept free for chunks throughout the plan. One chunk can always be handled
// in it.
Index ChunkReserve(const Plan& plan, const Limits& limits);

}  // namespace reaxis
