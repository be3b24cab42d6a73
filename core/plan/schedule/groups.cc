#include "core/plan/schedule/groups.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "core/base/status.h"
#include "core/plan/boxes/footprint.h"
#include "core/plan/boxes/order.h"
#include "core/plan/boxes/rows.h"
#include "core/plan/boxes/scan.h"
#include "core/plan/passes/flow.h"
#include "core/plan/schedule/commit.h"
#include "core/plan/schedule/copies.h"
#include "core/plan/schedule/rows.h"

namespace reaxis {
namespace {

using TryChoosing = bool (*)(const Plan& plan, Index budget, Pass& pass);

// Holds the pass's targets if choose(budget, pass) succeeds with the memory that they leave.
bool TryHolding(Agenda& agenda, Pass& pass, TryChoosing choose) {
  agenda.HoldTargets(pass);
  if (choose(agenda.plan, agenda.ledger.FreeMemory(), pass) &&
      agenda.ledger.Bundles(pass, Ends::kTargets)) {
    return true;
  }
  agenda.ReleaseTargets(pass);
  return false;
}

// A box need not give long runs to chunked ends, so long as their bundles fit.
bool TryHoldingRows(Agenda& agenda, Pass& pass) {
  if (TouchesChunks(agenda, pass) && TryHolding(agenda, pass, ChooseRowsBoxInBundles)) {
    if (agenda.ledger.Bundles(pass, Ends::kAll)) return true;
    agenda.ReleaseTargets(pass);
  }
  return TryHolding(agenda, pass, ChooseRowsBox);
}

bool TryRows(Agenda& agenda, const Pass& first) {
  const std::span<Pass> later = agenda.later();
  std::optional<RowsCandidate> candidate = FindRows(agenda.plan, first, later, [&](Pass& pass) {
    return !Reads(pass, agenda.stream) && TryHoldingRows(agenda, pass);
  });
  if (!candidate) return false;
  for (const std::size_t member : candidate->members) later[member] = {};
  AdoptScratch(agenda.plan, *candidate);
  Commit(agenda, std::move(candidate->pass));
  return true;
}

// Commits the pass, writing straight to the outputs, if `choose` succeeds for that.
bool TryDirectly(Agenda& agenda, Pass pass, TryChoosing choose) {
  const std::vector<Pass*> copies = agenda.RedirectToOutputs(pass, /*streaming=*/false);
  if (!TryHolding(agenda, pass, choose)) return false;
  Drop(copies);
  Commit(agenda, std::move(pass));
  return true;
}

// Sorts runs, and merges them until each group is one. The runs decide how large the temporaries
// are, so they are chosen first, for the room that any temporaries leave.
void AddLongSort(Agenda& agenda, Pass pass) {
  const Ordering wanted = pass.order().ordering;
  const auto results = pass.targets;
  std::get<Sorting>(pass.order().ordering).gives_values = true;
  for (auto choose = ChooseParts;; choose = ChooseMerge) {
    const std::size_t count = ResultTypes(pass.order().ordering, pass.views[0].dtype).size();
    pass.targets.clear();
    while (pass.targets.size() < count) {
      pass.targets.push_back(AddTemporary(agenda.plan, 0));
      agenda.store(pass.targets.back()).access = Access::kRandom;
    }
    choose(agenda.plan, agenda.ledger.RoomForBoxes(), pass);
    if (pass.order().written.count() == 1) break;
    const Index elements = pass.order().groups * pass.order().written.stored();
    for (std::size_t target = 0; target < count; ++target) {
      const StoreId id = pass.targets[target];
      agenda.store(id).size = SaturatingMultiply(elements, ElementSize(pass.target_dtype(target)));
      agenda.ledger.Hold(id);
    }
    Pass merge = MergeOf(pass);
    const std::vector<View> read = pass.order().merged ? pass.views : std::vector<View>();
    Commit(agenda, std::exchange(pass, std::move(merge)));
    for (const View& view : read) agenda.ledger.Release(view.pieces[0].leading().store);
  }
  pass.order().ordering = wanted;
  pass.targets = results;
  TryDirectly(agenda, std::move(pass), ChooseMerge);
}

// Returns whether the bundles of its chunked inputs then fit.
bool ChooseFoldBox(Agenda& agenda, Pass& pass) {
  agenda.HoldTargets(pass);
  agenda.chooser().Choose(pass);
  const bool fits = agenda.ledger.Bundles(pass, Ends::kAll).has_value();
  agenda.ReleaseTargets(pass);
  return fits;
}

// Takes the groups in parts of whole chunks, if that lets the bundles fit.
void CutFoldAtGrids(Agenda& agenda, Pass& pass) {
  StoreSharedRegions(agenda, pass);
  if (ChooseFoldBox(agenda, pass)) return;
  Pass cut = pass;
  if (agenda.chunk_chooser().ChooseForFold(cut) && ChooseFoldBox(agenda, cut)) {
    pass = std::move(cut);
  }
}

}  // namespace

void AddFold(Agenda& agenda, Pass pass) {
  if (TryRows(agenda, pass)) return;
  if (!ChooseFoldBox(agenda, pass)) CutFoldAtGrids(agenda, pass);
  // A fold cannot choose its order, so a file that is stored in another is rearranged first.
  for (View& view : pass.views) {
    const bool awkward = !pass.is_over_pairs() && pass.part.empty() &&
                         ShortestFileRun(agenda.plan, pass, view) < kShortestFileRun;
    if (awkward && !InStoredOrder(view) && TryRearranging(agenda, view)) {
      ChooseFoldBox(agenda, pass);
    }
  }
  const Indices& kept = pass.fold().kept_axes;
  Pass direct = pass;
  const std::vector<Pass*> copies = agenda.RedirectToOutputs(direct, /*streaming=*/false);
  agenda.HoldTargets(direct);
  agenda.chooser().Choose(direct);
  // A part of a fold by labels writes a stretch for each label.
  const bool in_order = direct.fold().by
                            ? direct.fold().groups == direct.extents()
                            : IsRun(Pick(direct.fold().groups, kept), Pick(direct.extents(), kept));
  const bool fits = !FollowsGrids(direct) || agenda.ledger.Bundles(direct, Ends::kAll);
  if (fits && (agenda.request.sink != Access::kSequential || in_order)) {
    Drop(copies);
    Commit(agenda, std::move(direct));
    return;
  }
  agenda.ReleaseTargets(direct);
  agenda.HoldTargets(pass);
  Commit(agenda, std::move(pass));
}

void AddOrder(Agenda& agenda, Pass pass) {
  if (TryRows(agenda, pass)) return;
  bool is_rearranged = false;
  for (View& view : pass.views) {
    is_rearranged |= !InStoredOrder(view) && TryRearranging(agenda, view);
  }
  if (is_rearranged && TryRows(agenda, pass)) return;
  if (TryDirectly(agenda, pass, ChooseWholeGroups)) return;
  if (std::holds_alternative<Sorting>(pass.order().ordering)) {
    return AddLongSort(agenda, std::move(pass));
  }
  TryDirectly(agenda, std::move(pass), ChooseParts);
}

void AddScan(Agenda& agenda, Pass pass) {
  View& view = pass.views[0];
  const bool is_in_file = std::ranges::any_of(view.pieces, [&](const Piece& piece) {
    return agenda.store(piece.leading().store).access != Access::kMemory;
  });
  if (is_in_file && !InStoredOrder(view)) TryRearranging(agenda, view);
  if (!TryDirectly(agenda, pass, ChooseScanBox)) {
    REAXIS_CHECK(TryHolding(agenda, pass, ChooseScanBox));
    Commit(agenda, std::move(pass));
  }
}

}  // namespace reaxis
