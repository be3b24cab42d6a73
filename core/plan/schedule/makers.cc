#include "core/plan/schedule/makers.h"

#include <algorithm>
#include <utility>

#include "core/plan/boxes/footprint.h"
#include "core/plan/boxes/gather.h"
#include "core/plan/schedule/commit.h"

namespace reaxis {
namespace {

// Leaves the work to the passes that read the result, unless storing it costs less.
bool TryOnDemand(Agenda& agenda, Pass pass, ChooseBox choose) {
  constexpr Index kMostReadersOfWhatFits = 3;
  const StoreId result = pass.targets[0];
  if (agenda.store(result).role != StorePlan::Role::kTemporary) return false;
  const Index size = agenda.store(result).size;
  const bool fits = agenda.ledger.FitsInMemory(size);
  Index& readers = pass.readers;
  for (const Pass& later : agenda.later()) {
    if (!Reads(later, result)) continue;
    // What one gather reads more than once, a chain of them would multiply.
    if (later.is<GatherPlan>()) return false;
    // A stream's boxes cannot be shaped to read in long runs.
    if (fits && agenda.request.sink == Access::kSequential &&
        !std::ranges::all_of(later.views, InStoredOrder)) {
      return false;
    }
    ForEachWindowOf(later, [&](const Window& window) { readers += window.store == result; });
  }
  if (readers == 0) return false;
  const bool is_small = size <= kPreferredBoxMemory && (pass.is<GatherPlan>() || readers > 1);
  if (fits && (is_small || readers > kMostReadersOfWhatFits)) return false;
  const Index budget = agenda.ledger.FreeMemory() / 4;
  choose(agenda.plan, budget, pass);
  const Index memory = PassMemory(agenda.plan, pass, agenda.request.state_bytes);
  if (memory > budget || !agenda.ledger.FitsInMemory(memory)) return false;
  if (pass.is<GatherPlan>() && !CanGatherOnDemand(pass)) return false;
  agenda.store(result) = {StorePlan::Role::kOnDemand, Access::kRandom, size};
  agenda.ledger.CommitOnDemand(std::move(pass));
  return true;
}

}  // namespace

void AddMaker(Agenda& agenda, Pass pass, ChooseBox choose) {
  Drop(agenda.RedirectToOutputs(pass, /*streaming=*/false));
  if (TryOnDemand(agenda, pass, choose)) return;
  agenda.ledger.Hold(pass.targets[0]);
  choose(agenda.plan, agenda.ledger.FreeMemory(), pass);
  Commit(agenda, std::move(pass));
}

}  // namespace reaxis
