// Chooses the boxes of a pass that makes running sums.
#pragma once

#include "core/plan/plan.h"

namespace reaxis {

// The boxes follow one another along the scanned axis first, so only the columns of one box have
// sums to carry. Fails where the target is a stream, and would not get its bytes in order.
bool ChooseScanBox(const Plan& plan, Index budget, Pass& pass);

// The sums that one box leaves for the next. None where each box spans the scanned axis.
Index CarriedSums(const Pass& pass);

Index ScanPassMemory(const Plan& plan, const Pass& pass);

}  // namespace reaxis
