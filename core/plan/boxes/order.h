// Sizes the order passes that are no stage of a rows pass, since their groups are too long for the
// cache or for the memory limit.
//
// Groups that fit in memory are ordered whole, a batch at a time. The quantiles of a longer one are
// found by counting, in a few sweeps. A longer sort is cut into sorted runs, which later passes
// merge; for the best k, only k of each run are kept.
#pragma once

#include "core/plan/plan.h"

namespace reaxis {

// A thread's scratch up to this size is not counted in a plan.
inline constexpr Index kLargestUncountedWorkspace = 1 << 20;

// Sets the pass's batch and box. Fails where a group is better not ordered whole within `budget`.
bool ChooseWholeGroups(const Plan& plan, Index budget, Pass& pass);

// The same for a pass that takes its groups in parts, which sets the runs of a Sorting too. It
// never fails.
bool ChooseParts(const Plan& plan, Index budget, Pass& pass);

// Returns the pass that merges the runs which `earlier` writes. It has no targets yet.
Pass MergeOf(const Pass& earlier);

// Sets the pass's batch, and how many runs become one unless all of them already do. It never
// fails.
bool ChooseMerge(const Plan& plan, Index budget, Pass& pass);

Index OrderPassMemory(const Plan& plan, const Pass& pass);

}  // namespace reaxis
