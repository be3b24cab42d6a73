// Schedules inputs that can be read only once, from front to back.
#pragma once

#include "core/plan/schedule/agenda.h"

namespace reaxis {

// Streams arrive one after the other, so only the last can be used as it arrives, and only once.
void StoreEarlyStreams(Agenda& agenda);

// Stores the last stream unless it can wait until after this pass, and makes the pass read the
// copy.
void StoreStreamIfDue(Agenda& agenda, Pass& pass);

// If the pass reads the last stream, adds it so that it computes as that arrives. Where it cannot,
// this stores the stream, and fails.
bool TryWhileStreaming(Agenda& agenda, Pass& pass);

}  // namespace reaxis
