// Schedules the passes that can make any part of their result by itself: gathers and resizes.
#pragma once

#include "core/plan/schedule/agenda.h"

namespace reaxis {

using ChooseBox = void (*)(const Plan& plan, Index budget, Pass& pass);

// The result is stored, or else made whenever a later pass reads it.
void AddMaker(Agenda& agenda, Pass pass, ChooseBox choose);

}  // namespace reaxis
