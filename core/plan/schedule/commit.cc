#include "core/plan/schedule/commit.h"

#include <algorithm>
#include <utility>

#include "core/base/status.h"
#include "core/plan/boxes/footprint.h"
#include "core/plan/passes/flow.h"

namespace reaxis {
namespace {

// Whether the pass should not decode a region for itself, because later ones read it too.
bool IsReadTooOften(Agenda& agenda, StoreId region) {
  const Index later = std::ranges::count_if(
      agenda.later(), [&](auto& pass) { return !pass.views.empty() && Reads(pass, region); });
  const ChunkPlan& chunks = *agenda.store(region).chunks;
  return later > 0 &&
         (std::ssize(chunks.passes) + later >= chunks.most_decodes ||
          agenda.ledger.FitsInMemory(SaturatingMultiply(agenda.store(region).size, 2)));
}

}  // namespace

bool TouchesChunks(Agenda& agenda, const Pass& pass) {
  return agenda.ledger.has_chunks() &&
         (WritesChunks(agenda.plan, pass) || !DecodedBy(agenda.plan, pass).empty());
}

void StoreDecoded(Agenda& agenda, StoreId region, Pass& pass, Index needed) {
  const StoreId stored = AddTemporary(agenda.plan, agenda.store(region).size);
  const bool fits = agenda.ledger.FitsInMemory(SaturatingAdd(agenda.store(region).size, needed));
  agenda.store(stored).access = fits ? Access::kMemory : Access::kRandom;
  agenda.ledger.HoldAsItIs(stored);
  const ChunkPlan& chunks = *agenda.store(region).chunks;
  Pass copy{{View::Dense(region, chunks.layout.spec.dtype, chunks.shape)}, {stored}};
  SplitAtGrids(agenda.plan, copy);
  REAXIS_CHECK(agenda.chunk_chooser().ChooseForCopy(copy));
  agenda.ledger.Commit(std::move(copy));
  Redirect({&pass, 1}, region, stored);
  Redirect(agenda.later(), region, stored);
}

void StoreUnorderedRegions(Agenda& agenda, Pass& pass) {
  const bool may_rearrange = !std::ranges::all_of(pass.views, InStoredOrder);
  if (pass.is<PlainCopy>() || pass.is<ScanPlan>()) return;
  for (const StoreId region : DecodedBy(agenda.plan, pass)) {
    const auto reads = [&](const View& view) { return Reads({{view}}, region); };
    if ((!pass.is<FoldPlan>() && !pass.is<OrderPlan>()) ||
        (may_rearrange && std::ranges::count_if(pass.views, reads) > 1)) {
      StoreDecoded(agenda, region, pass);
    }
  }
}

void StoreSharedRegions(Agenda& agenda, Pass& pass, Index needed) {
  for (const StoreId region : DecodedBy(agenda.plan, pass)) {
    if (IsReadTooOften(agenda, region)) StoreDecoded(agenda, region, pass, needed);
  }
}

void Commit(Agenda& agenda, Pass pass) {
  if (!TouchesChunks(agenda, pass) || FollowsGrids(pass)) {
    return agenda.ledger.Commit(std::move(pass));
  }
  // The box has been chosen as for files, so it suits a stored copy of a region as well.
  const Index needed = SaturatingAdd(PassMemory(agenda.plan, pass, agenda.request.state_bytes),
                                     agenda.ledger.Bundles(pass, Ends::kTargets).value().memory);
  StoreSharedRegions(agenda, pass, needed);
  if (!HasKnownOrder(pass) || !agenda.ledger.Bundles(pass, Ends::kAll)) {
    for (const StoreId region : DecodedBy(agenda.plan, pass)) {
      StoreDecoded(agenda, region, pass, needed);
    }
  }
  agenda.ledger.Commit(std::move(pass));
}

}  // namespace reaxis
