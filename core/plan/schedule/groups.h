// Schedules the passes that work on groups: folds, sorts and scans, alone or as stages over rows.
#pragma once

#include "core/plan/schedule/agenda.h"

namespace reaxis {

void AddFold(Agenda& agenda, Pass pass);
void AddOrder(Agenda& agenda, Pass pass);
void AddScan(Agenda& agenda, Pass pass);

}  // namespace reaxis
