// The last word on every pass: its chunked inputs are either decoded as it goes, or stored first.
#pragma once

#include "core/plan/schedule/agenda.h"

namespace reaxis {

bool TouchesChunks(Agenda& agenda, const Pass& pass);

// Decodes a region of a chunked input to a temporary, for the pass and all later ones to read. That
// leaves `needed` bytes of memory for the pass.
void StoreDecoded(Agenda& agenda, StoreId region, Pass& pass, Index needed = 0);

// Stores the regions that later passes read too, where they should not all decode them. Commit does
// this, but for a pass that follows grids it must be done before the box is chosen.
void StoreSharedRegions(Agenda& agenda, Pass& pass, Index needed = 0);

// Stores the regions that a pass would read in no fixed order, as a gather does, or that several
// copies might rearrange. This comes before its box is chosen.
void StoreUnorderedRegions(Agenda& agenda, Pass& pass);

// Appends a pass whose box has been chosen to the plan.
void Commit(Agenda& agenda, Pass pass);

}  // namespace reaxis
