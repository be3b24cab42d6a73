// Chooses how many vectors of each tensor a pass over pairs brings into memory at a time.
#pragma once

#include "core/plan/plan.h"

namespace reaxis {

// The side whose vectors stay in memory while all those of the other go by.
inline int StayingSide(const PairsPlan& pairs) { return pairs.best ? 1 - pairs.best->side : 0; }

// Cuts `box` along `axes` to a run of at most `vectors`.
void CutToRun(Shape& box, const Indices& axes, Index vectors);

// Sets the pass's box and its fold's groups.
void ChoosePairsBox(const Plan& plan, Index budget, Pass& pass);

// Whether those boxes read `stream`, one of the pass's views, once and front to back.
bool ReadsInOrder(const Pass& pass, const View& stream);

}  // namespace reaxis
