#include "core/plan/schedule/copies.h"

#include <cmath>
#include <utility>

#include "core/base/status.h"
#include "core/plan/passes/flow.h"
#include "core/plan/schedule/commit.h"
#include "core/tensor/loops.h"

namespace reaxis {
namespace {

// The runs that the second of two passes aims to read.
constexpr double kWantedTileRun = 256 << 10;

// Goes from grid to grid in one pass where the bundles fit, and otherwise through the spill.
void AddChunkedCopy(Agenda& agenda, Pass pass, bool may_use_tiles) {
  // Only runs shorter than a page cost more than a second pass over decoded data does.
  constexpr Index kShortestRun = kReadThroughGap;
  StoreSharedRegions(agenda, pass);
  SplitAtGrids(agenda.plan, pass);
  const StoreId target = pass.targets[0];
  agenda.ledger.Hold(target);
  const bool fits = agenda.chunk_chooser().ChooseForCopy(pass);
  const Index run = fits ? ShortestCopyRun(agenda.plan, pass, pass.box).bytes : 0;
  const bool is_final = agenda.store(target).role == StorePlan::Role::kOutput;
  if (may_use_tiles && is_final && run < kShortestRun && TryTwoPasses(agenda, pass, run)) return;
  if (fits) return Commit(agenda, std::move(pass));

  agenda.ledger.Release(target);
  const std::vector<StoreId> regions = DecodedBy(agenda.plan, pass);
  for (const StoreId region : regions) StoreDecoded(agenda, region, pass);
  pass.part.clear();
  if (regions.empty()) {
    // The view's axes are not those of the target's grid.
    REAXIS_CHECK(!IsVerbatim(pass.views[0]));
    AddCopy(agenda, Materialize(agenda.plan, pass.views[0], /*keep_broadcasts=*/false));
    MergeAllAxes(pass.views[0]);
  }
  AddCopy(agenda, std::move(pass));
}

}  // namespace

void AddCopy(Agenda& agenda, Pass pass) {
  if (TouchesChunks(agenda, pass)) {
    return AddChunkedCopy(agenda, std::move(pass), /*may_use_tiles=*/true);
  }
  agenda.ledger.Hold(pass.targets[0]);
  agenda.chooser().Choose(pass);
  const View& view = pass.views[0];
  const Index run = ShortestFileRun(agenda.plan, pass, view);
  if (run < kShortestFileRun && view.pieces.size() == 1 && !InStoredOrder(view)) {
    agenda.ledger.Release(pass.targets[0]);
    if (TryTwoPasses(agenda, pass, run)) return;
    agenda.ledger.Hold(pass.targets[0]);
  }
  Commit(agenda, std::move(pass));
}

bool TryRearranging(Agenda& agenda, View& view) {
  if (!agenda.ledger.MaySpill(DistinctBytes(view))) return false;
  AddCopy(agenda, Materialize(agenda.plan, view, /*keep_broadcasts=*/true));
  return true;
}

bool TryTwoPasses(Agenda& agenda, const Pass& pass, Index one_pass_run) {
  const Indices order = agenda.chunk_chooser().TileOrder(pass);
  View view = pass.views[0];
  PickAxes(view, order);
  const Index size = agenda.store(pass.targets[0]).size;
  if (!agenda.ledger.MaySpill(size)) return false;
  const StoreId tiles = AddTemporary(agenda.plan, size);
  agenda.store(tiles).access = Access::kRandom;

  Pass first{.views = {view}, .targets = {tiles}, .tiled = true};
  const auto slab = static_cast<Index>(std::sqrt(static_cast<double>(size) * kWantedTileRun));
  const Access source = agenda.store(view.pieces[0].leading().store).access;
  const bool snaps =
      source != Access::kSequential && (view.pieces.size() > 1 || TouchesChunks(agenda, first));
  if (!(snaps ? agenda.chunk_chooser().ChooseTiles(first, slab)
              : agenda.chooser().ChooseSlabs(first, slab))) {
    return false;
  }
  const BoxGrid grid(Box::Whole(view.extents), first.box, first.box_order);
  const Index slab_bytes = DataBytes({view.dtype, first.box});
  const Index piece_bytes = DescriptionBytes(View::Dense(tiles, view.dtype, view.extents));
  if (grid.size() > agenda.tile_bytes_left / piece_bytes) return false;
  if (slab_bytes / grid.size() < 2 * one_pass_run) return false;

  agenda.tile_bytes_left -= grid.size() * piece_bytes;
  Pass second{.views = {{view.dtype, view.extents}}, .targets = pass.targets};
  second.views[0].pieces.reserve(grid.size());
  Index offset = 0;
  for (Index tile = 0; tile < grid.size(); ++tile) {
    const Box box = grid[tile];
    const Indices strides = DenseStrides(box.extents, ElementSize(view.dtype));
    second.views[0].pieces.push_back({box, {{tiles, view.dtype, offset, strides}}});
    offset += DataBytes({view.dtype, box.extents});
  }
  Indices inverse = order;
  for (DimensionIndex axis = 0; axis < Rank(order); ++axis) inverse[order[axis]] = axis;
  PickAxes(second.views[0], inverse);
  agenda.ledger.HoldAsItIs(tiles);
  Commit(agenda, std::move(first));
  if (TouchesChunks(agenda, second)) {
    AddChunkedCopy(agenda, std::move(second), /*may_use_tiles=*/false);
    return true;
  }
  agenda.ledger.Hold(second.targets[0]);
  agenda.chooser().Choose(second);
  Commit(agenda, std::move(second));
  return true;
}

}  // namespace reaxis
