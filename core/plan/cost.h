// What one pass adds to the cost of a plan.
#pragma once

#include "core/plan/plan.h"

namespace reaxis {

// A copy whose bytes are already in order runs no kernel, and counts as no pass, unless it goes
// through chunks.
bool RunsKernels(const Pass& pass);

// Whether it counts as a sweep of its own. A resize on demand is a part of the pass that reads it.
inline bool IsSweep(const Pass& pass) {
  return RunsKernels(pass) && !(pass.is<ResamplePlan>() && pass.readers > 0);
}

// In element operations, of which one takes about as long as moving or adding a float32.
Index WorkOf(const Pass& pass);

// The work on so many of the pass's elements, as the bytes that could be moved in its time.
Index WorkInBytes(const Pass& pass, Index elements);

// What it reads and writes, other than in cache.
Index BytesMovedBy(const Plan& plan, const Pass& pass);

// About how much memory the description of the pass takes.
Index DescriptionBytes(const Pass& pass);

}  // namespace reaxis
