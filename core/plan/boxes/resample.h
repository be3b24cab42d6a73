// In which boxes a resample pass works, and what that takes.
#pragma once

#include "core/plan/plan.h"

namespace reaxis {

// For how many results the taps are kept: all of them if that is little, and otherwise a box's.
Index TabledResults(const Pass& pass);

// The buffers of one box. The target's access must be decided.
Index ResampleMemory(const Plan& plan, const Pass& pass, const Shape& box);

void ChooseResampleBox(const Plan& plan, Index budget, Pass& pass);

}  // namespace reaxis
