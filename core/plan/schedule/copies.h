// Schedules copies: in one pass, or through tiles in the spill where one would move short runs.
#pragma once

#include "core/plan/schedule/agenda.h"

namespace reaxis {

void AddCopy(Agenda& agenda, Pass pass);

// Stores a view in row-major order, if the spill limit allows.
bool TryRearranging(Agenda& agenda, View& view);

// The first pass reads slabs in stored order and spills each, rearranged, as one tile. The second
// reads a long run from every tile for each box of the result. Done only where those runs are
// much longer than `one_pass_run`.
bool TryTwoPasses(Agenda& agenda, const Pass& pass, Index one_pass_run);

}  // namespace reaxis
