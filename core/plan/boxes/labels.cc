#include "core/plan/boxes/labels.h"

#include <algorithm>

#include "core/plan/boxes/boxes.h"
#include "core/plan/boxes/footprint.h"
#include "core/tensor/buffer.h"

namespace reaxis {
namespace {

// A row of float32 is then a page long.
constexpr Index kTileColumns = 1024;
// States up to this size stay in the last cache.
constexpr Index kPreferredStates = Index{8} << 20;
// Fewer columns leave the vectors empty, and fewer rows spend the time on moving states.
constexpr Index kFewestColumns = 64;
constexpr Index kFewestRows = 32;
// A box keeps its threads to itself until it is done, and narrow rows are slow.
constexpr Index kMostRows = Index{512} << 10;
constexpr Index kMostElements = Index{32} << 20;

// The states of a part, and its results.
Index StateMemory(const Pass& pass, Index lane_bytes) {
  const FoldPlan& fold = pass.fold();
  const Shape columns = Pick(pass.box, fold.kept_axes);
  const LabelTiling tiling(columns, fold.by->at_once);
  Index bytes = BufferFootprint(
      SaturatingMultiply(tiling.tiles, tiling.TileBytes(lane_bytes, std::ssize(fold.results))));
  for (const Fold::Result& result : fold.results) {
    bytes =
        SaturatingAdd(bytes, BufferFootprint(DataBytes({result.dtype, columns}) * tiling.labels));
  }
  return bytes;
}

}  // namespace

LabelTiling::LabelTiling(const Shape& columns, Index labels)
    : tile(FirstRun(columns, kTileColumns)), labels(labels) {
  // Equal tiles waste no room.
  for (DimensionIndex axis = 0; axis < Rank(tile); ++axis) {
    tile[axis] = CeilDiv(columns[axis], CeilDiv(columns[axis], tile[axis]));
  }
  tiles = BoxGrid(Box::Whole(columns), tile).size();
  most_slices = std::min(CeilDiv(kMostSlices, tiles), labels);
}

Index LabelTiling::TileBytes(Index lane_bytes, Index reductions) const {
  // A lane has one state for its current block, and one for the total of the blocks before it.
  const Index each_label = 2 * lane_bytes * ElementCount(tile) + reductions * kNoteBytes;
  return SaturatingAdd(SaturatingMultiply(labels, each_label),
                       most_slices * 2 * lane_bytes * kPadding);
}

void ChooseLabelBoxes(const Plan& plan, Index budget, StateBytesFunction state_bytes, Pass& pass) {
  FoldPlan& fold = pass.fold();
  Shape& box = pass.box = PartOf(pass);
  Index& labels = fold.by->at_once = fold.by->count;
  const Indices& kept = fold.kept_axes;
  const Indices& folded = fold.folded_axes;
  const auto count = [&](const Indices& axes) { return ElementCount(Pick(box, axes)); };
  const auto outermost = [&](const Indices& axes) {
    return *std::ranges::find_if(axes, [&](Index axis) { return box[axis] > 1; });
  };
  const auto halve = [&](const Indices& axes) {
    Index& extent = box[outermost(axes)];
    extent = CeilDiv(extent, 2);
  };
  // Whether halving the columns leaves the runs in a file as long as they are.
  const auto columns_are_outer = [&] { return folded.empty() || outermost(kept) < folded[0]; };
  const Index lane_bytes = state_bytes(fold);
  const auto states = [&] { return StateMemory(pass, lane_bytes); };
  const auto buffers = [&] { return BoxMemory(plan, pass, box); };

  const bool in_memory =
      plan.stores[pass.views[0].pieces[0].leading().store].access == Access::kMemory;
  while (states() > kPreferredStates && count(kept) > 8 * kTileColumns &&
         (in_memory || columns_are_outer())) {
    halve(kept);
  }
  while (states() > budget / 4 * 3 && count(kept) > 1) halve(kept);
  while (states() > budget / 4 * 3 && labels > 1) labels -= CeilDiv(labels, 8);

  while (count(folded) > kMostRows) halve(folded);
  while (buffers() > kPreferredBoxMemory || ElementCount(box) > kMostElements) {
    const bool cuts_columns = count(kept) > kFewestColumns && columns_are_outer();
    if (!cuts_columns && count(folded) <= kFewestRows) break;
    halve(cuts_columns ? kept : folded);
  }
  while (SaturatingAdd(states(), buffers()) > budget && ElementCount(box) > 1) {
    halve(count(folded) > 1 ? folded : kept);
  }
  fold.groups = box;
  for (const Index axis : folded) fold.groups[axis] = pass.extents()[axis];
}

Index LabelPassMemory(const Plan& plan, const Pass& pass, StateBytesFunction state_bytes) {
  return SaturatingAdd(StateMemory(pass, state_bytes(pass.fold())),
                       BoxMemory(plan, pass, pass.box));
}

}  // namespace reaxis
