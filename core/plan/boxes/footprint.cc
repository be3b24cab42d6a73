#include "core/plan/boxes/footprint.h"

#include <algorithm>
#include <utility>

#include "core/base/overloaded.h"
#include "core/plan/boxes/boxes.h"
#include "core/plan/boxes/gather.h"
#include "core/plan/boxes/labels.h"
#include "core/plan/boxes/order.h"
#include "core/plan/boxes/resample.h"
#include "core/plan/boxes/rows.h"
#include "core/plan/boxes/scan.h"
#include "core/plan/cost.h"
#include "core/tensor/buffer.h"
#include "core/tensor/loops.h"

namespace reaxis {
namespace {

// Pieces that each fill this much of a row are as fast to copy straight to their places.
constexpr Index kShortestDirectRun = 256;
// A transposition pays for each element, so narrow ones go straight from fewer bytes on.
constexpr Index kFewestDirectElements = 48;

Index Footprint(Index count, Index size) {
  return BufferFootprint(SaturatingMultiply(count, size));
}

// Pieces are read one at a time, so the largest counts.
Index BuffersToRead(const Plan& plan, const View& view, const Shape& box, bool in_bundles) {
  Index most = 0;
  for (const Piece& piece : view.pieces) {
    Index bytes = 0;
    for (const Window& window : piece.windows) {
      const StorePlan& store = plan.stores[window.store];
      if (store.access == Access::kMemory || (in_bundles && store.chunks)) continue;
      const Index width = ElementSize(window.dtype);
      Shape part = box;
      for (DimensionIndex axis = 0; axis < Rank(box); ++axis) {
        part[axis] = std::min(box[axis], piece.region.extents[axis]);
      }
      const RunPattern runs = FindRuns(part, window.strides, width, kReadThroughGap);
      bytes = SaturatingAdd(bytes, BufferFootprint(runs.buffer_bytes));
    }
    most = std::max(most, bytes);
  }
  return most;
}

Index InputMemory(const Plan& plan, const Pass& pass, const Shape& box) {
  Index bytes = 0;
  for (const View& view : pass.views) {
    if (!pass.is<FoldPlan>() && !RunsKernels(pass)) continue;
    bytes = SaturatingAdd(bytes, BuffersToRead(plan, view, box, FollowsGrids(pass)));
    if (view.pieces.size() > 1 && (pass.is<FoldPlan>() || InterleavingOrder(view))) {
      Shape assembled = box;
      for (DimensionIndex axis = 0; pass.is<FoldPlan>() && axis < Rank(box); ++axis) {
        if (IsBroadcast(view, axis)) assembled[axis] = 1;
      }
      bytes = SaturatingAdd(bytes, Footprint(ElementCount(assembled), ElementSize(view.dtype)));
    }
  }
  return bytes;
}

// The best scores while they are chosen, and the buffers that they leave in.
Index BestMemory(const Plan& plan, const Pass& pass, const Shape& box) {
  const BestPlan& best = *pass.pairs().best;
  const Index kept = ElementCount(Pick(box, pass.pairs().sides[1 - best.side])) * best.keep;
  Index bytes = Footprint(kept, BestPlan::kBytesForEach);
  for (std::size_t result = 0; result < pass.targets.size(); ++result) {
    const Index size = SaturatingMultiply(kept, ElementSize(pass.target_dtype(result)));
    bytes = SaturatingAdd(bytes, WriteMemory(plan, pass.targets[result], size));
  }
  return bytes;
}

Index OutputMemory(const Plan& plan, const Pass& pass, const Shape& box) {
  if (pass.keeps_best()) return BestMemory(plan, pass, box);
  if (!pass.is<FoldPlan>()) {
    const View& view = pass.views[0];
    const Access source = plan.stores[view.pieces[0].leading().store].access;
    if (source == Access::kMemory && !RunsKernels(pass)) return 0;
    return SaturatingMultiply(WriteMemory(plan, pass.targets[0], DataBytes({view.dtype, box})),
                              WritesBehind(pass) ? 2 : 1);
  }
  const Shape groups = Pick(box, pass.fold().kept_axes);
  const bool is_run = IsRun(groups, Pick(pass.extents(), pass.fold().kept_axes));
  Index bytes = 0;
  for (std::size_t result = 0; result < pass.targets.size(); ++result) {
    const Index size = DataBytes({pass.target_dtype(result), groups});
    // The kernels write groups end to end, so any others are copied to their places.
    const Index scattered = is_run ? 0 : BufferFootprint(size);
    bytes =
        SaturatingAdd(bytes, std::max(WriteMemory(plan, pass.targets[result], size), scattered));
  }
  return bytes;
}

Index FoldMemory(const Plan& plan, const Pass& pass, StateBytesFunction state_bytes) {
  const FoldPlan& fold = pass.fold();
  const Index buffers =
      SaturatingAdd(InputMemory(plan, pass, pass.box), OutputMemory(plan, pass, fold.groups));
  const Index states = CarriedStates(pass);
  return states == 0 ? buffers : SaturatingAdd(buffers, Footprint(states, state_bytes(fold)));
}

// The kept boxes with their numbers, and a batch of each view.
Index SuppressMemory(const Plan& plan, const Pass& pass) {
  Index bytes = Footprint(pass.suppress().keep, Suppress::kBytesForEach) +
                Footprint(pass.suppress().keep, sizeof(Index));
  for (const View& view : pass.views) {
    const Shape run = FirstRun(view.extents, 4 * Suppress::kBatch);
    bytes += Footprint(ElementCount(run), ElementSize(view.dtype)) + ReadMemory(plan, view, run);
  }
  return bytes;
}

}  // namespace

Index WriteMemory(const Plan& plan, StoreId target, Index bytes) {
  const Access access = plan.stores[target].access;
  if (access == Access::kMemory) return 0;
  return SaturatingMultiply(BufferFootprint(bytes), access == Access::kSequential ? 2 : 1);
}

Index ReadMemory(const Plan& plan, const View& view, const Shape& box) {
  return BuffersToRead(plan, view, box, /*in_bundles=*/false);
}

std::optional<Indices> InterleavingOrder(const View& view) {
  if (view.pieces.size() < 2) return std::nullopt;
  const DimensionIndex rank = Rank(view.extents);
  Indices longest(rank, 0);  // Of the pieces that do not span each axis.
  for (const Piece& piece : view.pieces) {
    Index run = ElementSize(view.dtype);
    bool whole = true;
    for (DimensionIndex axis = rank - 1; axis >= 0; --axis) {
      if (whole) run *= piece.region.extents[axis];
      if (piece.region.extents[axis] == view.extents[axis]) continue;
      whole = false;
      longest[axis] = std::max(longest[axis], piece.region.extents[axis]);
    }
    if (run >= std::min(kShortestDirectRun, kFewestDirectElements * ElementSize(view.dtype))) {
      return std::nullopt;
    }
  }
  // The most finely cut axis goes outermost, which leaves each piece long runs.
  Indices order = AllAxes(rank);
  std::ranges::sort(order, {}, [&](Index axis) {
    return std::pair(longest[axis] > 0 ? longest[axis] : kMaxIndex, axis);
  });
  if (order == AllAxes(rank)) return std::nullopt;
  return order;
}

Index CarriedStates(const Pass& pass) {
  const FoldPlan& fold = pass.fold();
  const Shape group = Pick(pass.extents(), fold.folded_axes);
  if (Pick(pass.box, fold.folded_axes) == group) return 0;
  // The lanes of the block in progress, and the total of the blocks before it.
  const Index each = fold.order.lanes + (ElementCount(group) > fold.order.block ? 1 : 0);
  return SaturatingMultiply(ElementCount(Pick(fold.groups, fold.kept_axes)), each);
}

Index BoxMemory(const Plan& plan, const Pass& pass, const Shape& box) {
  return SaturatingAdd(InputMemory(plan, pass, box), OutputMemory(plan, pass, box));
}

Index PassMemory(const Plan& plan, const Pass& pass, StateBytesFunction state_bytes) {
  const Overloaded memory_of = {
      [&](const PlainCopy&) { return BoxMemory(plan, pass, pass.box); },
      [&](const FoldPlan& fold) {
        return fold.by ? LabelPassMemory(plan, pass, state_bytes)
                       : FoldMemory(plan, pass, state_bytes);
      },
      [&](const GatherPlan&) { return GatherMemory(plan, pass); },
      [&](const OrderPlan&) { return OrderPassMemory(plan, pass); },
      [&](const ResamplePlan&) { return ResampleMemory(plan, pass, pass.box); },
      [&](const RowsPlan&) { return RowsBoxMemory(plan, pass, ElementCount(pass.box)); },
      [&](const ScanPlan&) { return ScanPassMemory(plan, pass); },
      [&](const Suppress&) { return SuppressMemory(plan, pass); },
  };
  return std::visit(memory_of, pass.kind);
}

}  // namespace reaxis
