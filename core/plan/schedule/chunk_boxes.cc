#include "core/plan/schedule/chunk_boxes.h"

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <utility>

#include "core/plan/boxes/footprint.h"

namespace reaxis {
namespace {

// Where an axis of the view runs through several rows of a chunked store: the positions in a row.
Index RowAlong(const Plan& plan, const View& view, DimensionIndex axis) {
  for (const Piece& piece : view.pieces) {
    for (const Window& window : piece.windows) {
      const ChunkPlan* chunks = plan.stores[window.store].chunks.get();
      const Index stride = std::abs(window.strides[axis]);
      if (chunks == nullptr || stride == 0) continue;
      for (const Index row : DenseStrides(chunks->shape, ElementSize(chunks->layout.spec.dtype))) {
        const Index count = row / stride;
        if (count > 1 && count < piece.region.extents[axis] && row % stride == 0 &&
            view.extents[axis] % count == 0) {
          return count;
        }
      }
    }
  }
  return 0;
}

// Splits an axis in two where the first view's store has rows. False if it did not.
bool SplitAtRow(const Plan& plan, Pass& pass, DimensionIndex axis) {
  const Index row = RowAlong(plan, pass.views[0], axis);
  if (row == 0 || Rank(pass.extents()) >= kMaxRank) return false;
  Shape shape = pass.extents();
  shape[axis] /= row;
  shape.insert(shape.begin() + axis + 1, row);
  std::vector<View> views = pass.views;
  if (!std::ranges::all_of(views, [&](View& view) { return SplitToMatch(view, shape); })) {
    return false;
  }
  pass.views = std::move(views);
  return true;
}

// Makes `part` a multiple of the steps by which the window moves from chunk to chunk.
void AddQuanta(const ChunkPlan& chunks, const Window& window, const Shape& extents,
               const Shape& whole, Shape& part) {
  const ByteReach reach(window.offset, window.strides, extents, ElementSize(window.dtype));
  const MergedAxes axes = MergeChunkAxes(chunks, {&reach, 1});
  for (DimensionIndex axis = 0; axis < Rank(part); ++axis) {
    if (extents[axis] == 1) continue;
    const Indices digits = Coordinates(axes.extents, std::abs(window.strides[axis]));
    if (window.strides[axis] == 0) part[axis] = whole[axis];
    for (DimensionIndex moved = 0; moved < Rank(digits); ++moved) {
      const Index step = axes.quanta[moved] / std::gcd(axes.quanta[moved], digits[moved]);
      const Index common = SaturatingMultiply(part[axis] / std::gcd(part[axis], step), step);
      part[axis] = std::min(common, whole[axis]);
    }
  }
}

// The smallest part whose edges split no chunk, unless the pass starts in the middle of one.
Shape LeastPart(const Plan& plan, const Pass& pass, Ends ends) {
  const Shape& whole = pass.extents();
  Shape part(whole.size(), 1);
  for (const View& view : pass.views) {
    for (const Piece& piece : view.pieces) {
      for (const Window& window : piece.windows) {
        const ChunkPlan* chunks = plan.stores[window.store].chunks.get();
        if (chunks == nullptr || ends == Ends::kTargets) continue;
        AddQuanta(*chunks, window, piece.region.extents, whole, part);
      }
    }
  }
  if (const ChunkPlan* chunks = plan.stores[pass.targets[0]].chunks.get()) {
    const DType dtype = pass.views[0].dtype;
    const Window target{pass.targets[0], dtype, 0, DenseStrides(whole, ElementSize(dtype))};
    AddQuanta(*chunks, target, whole, whole, part);
  }
  return part;
}

// The last axis that the part does not span, or -1.
DimensionIndex LastCutAxis(const Shape& part, const Shape& whole) {
  DimensionIndex axis = Rank(part) - 1;
  while (axis >= 0 && part[axis] == whole[axis]) --axis;
  return axis;
}

}  // namespace

void SplitAtGrids(const Plan& plan, Pass& copy) {
  MergeAllAxes(copy.views[0]);
  // A part of no axes would count as none.
  if (copy.extents().empty()) InsertAxis(copy.views[0], 0, 1);
  if (const ChunkPlan* target = plan.stores[copy.targets[0]].chunks.get()) {
    SplitToMatch(copy.views[0], target->shape);
  }
  for (DimensionIndex axis = 0; axis < Rank(copy.extents()); ++axis) SplitAtRow(plan, copy, axis);
  copy.part = copy.extents();
}

bool ChunkBoxChooser::TryPart(Pass& pass, const Shape& part) const {
  pass.part = pass.box = part;
  if (!pass.tiled) {
    // Bundles are the better use of memory, since a copy's boxes need not grow for their sake.
    BoxChooser(plan_, ledger_.FreeMemory() / (pass.is<FoldPlan>() ? 1 : 4), state_bytes_)
        .Choose(pass);
  } else if (BoxMemory(plan_, pass, part) > ledger_.FreeMemory()) {
    return false;
  }
  return ledger_.Bundles(pass, Ends::kAll).has_value();
}

bool ChunkBoxChooser::GrowPart(Pass& pass, Shape part, Index bytes) const {
  if (!TryPart(pass, part)) return false;
  const Shape whole = pass.extents();
  while (true) {
    const Index size = DataBytes({pass.views[0].dtype, part});
    const CopyRun run = pass.is<FoldPlan>() ? CopyRun() : ShortestCopyRun(plan_, pass, part);
    const bool lengthens = run.bytes < kWantedFileRun && run.axis >= 0 && size < kMostBoxMemory;
    const DimensionIndex axis = lengthens ? run.axis : LastCutAxis(part, whole);
    if (axis < 0 || (!lengthens && size >= bytes)) return true;
    Shape larger = part;
    // A thin rest of an axis would be a part of its own, with short runs.
    larger[axis] = whole[axis];
    if (whole[axis] / 3 >= part[axis] || !TryPart(pass, larger)) {
      larger[axis] = part[axis] + std::min(part[axis], whole[axis] - part[axis]);
      if (!TryPart(pass, larger)) return TryPart(pass, part);
    }
    part = std::move(larger);
  }
}

bool ChunkBoxChooser::ChooseForCopy(Pass& pass) const {
  if (plan_.stores[pass.targets[0]].access == Access::kSequential) {
    return TryPart(pass, pass.extents());
  }
  // Where the grids have no small part in common, the source may still slide past the target.
  return GrowPart(pass, LeastPart(plan_, pass, Ends::kAll), kPreferredBoxMemory) ||
         (WritesChunks(plan_, pass) &&
          GrowPart(pass, LeastPart(plan_, pass, Ends::kTargets), kPreferredBoxMemory));
}

bool ChunkBoxChooser::ChooseTiles(Pass& pass, Index bytes) const {
  return GrowPart(pass, LeastPart(plan_, pass, Ends::kAll), bytes);
}

bool ChunkBoxChooser::ChooseForFold(Pass& pass) const {
  if (!HasKnownOrder(pass) || pass.fold().order.kind == FoldOrder::Kind::kPairs) return false;
  Indices& folded = pass.fold().folded_axes;
  for (DimensionIndex axis = 0; axis < Rank(pass.extents()); ++axis) {
    if (std::ranges::count(folded, axis) > 0 || !SplitAtRow(plan_, pass, axis)) continue;
    for (Index& later : folded) later += later > axis ? 1 : 0;
  }
  pass.fold().kept_axes = OtherAxes(folded, Rank(pass.extents()));
  Shape part = LeastPart(plan_, pass, Ends::kAll);
  for (const Index axis : folded) part[axis] = pass.extents()[axis];
  return GrowPart(pass, std::move(part), kPreferredBoxMemory / 2);
}

// The axes that the second pass will cut go first, since it reads all of the others.
Indices ChunkBoxChooser::TileOrder(const Pass& pass) const {
  const Shape& whole = pass.extents();
  if (!WritesChunks(plan_, pass)) return AllAxes(Rank(whole));
  Shape part = LeastPart(plan_, pass, Ends::kTargets);
  for (DimensionIndex axis = Rank(part) - 1; axis >= 0; --axis) {
    const Index cut = std::exchange(part[axis], whole[axis]);
    if (DataBytes({pass.views[0].dtype, part}) > ledger_.FreeMemory() / 3 * 2) part[axis] = cut;
  }
  Indices order = AllAxes(Rank(whole));
  std::ranges::sort(order, {},
                    [&](Index axis) { return std::pair(part[axis] == whole[axis], axis); });
  return order;
}

}  // namespace reaxis
