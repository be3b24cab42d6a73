#include "core/plan/boxes/rows.h"

#include <algorithm>
#include <vector>

#include "core/plan/boxes/boxes.h"
#include "core/plan/boxes/footprint.h"
#include "core/tensor/buffer.h"

namespace reaxis {
namespace {

// A tile of this size stays in L2 beside the next one, which is prefetched.
constexpr Index kPreferredTile = 96 << 10;
// A larger one is still read only once from memory, but through the last cache.
constexpr Index kLargestTile = 4 << 20;
// Memory is read and written at full speed in runs of the first length, and in runs below the
// second more slowly than two passes in long runs would.
constexpr Index kFullSpeedRun = 2048;
constexpr Index kShortestMemoryRun = 512;
// Sorting takes long enough to hide the reading of shorter ones.
constexpr Index kShortestSortedRun = 64;

// Doubles a run of `groups` along its outermost axis that is not whole. False if all are.
bool Double(const Shape& groups, Shape& run) {
  for (DimensionIndex axis = Rank(groups) - 1; axis >= 0; --axis) {
    if (run[axis] == groups[axis]) continue;
    run[axis] = groups[axis] / 3 < run[axis] ? groups[axis] : 2 * run[axis];
    return true;
  }
  return false;
}

// Calls visit(shape, window) for all that the stages read, and for their targets as windows.
template <typename Visit>
void ForEachEnd(const RowsPlan& rows, Visit visit) {
  for (const Stage& stage : rows.stages) {
    ForEachWindowOf(stage.pass, [&](const Window& window) { visit(stage.read, window); });
    for (std::size_t target = 0; target < stage.written.size(); ++target) {
      const DType dtype = stage.pass.target_dtype(target);
      const GroupedShape& shape = stage.written[target];
      visit(shape, Window{stage.pass.targets[target], dtype, 0,
                          DenseStrides(shape.extents, ElementSize(dtype))});
    }
  }
}

// The shortest run in which that many groups reach the stores that `counts`, of those runs that
// more groups would make longer.
template <typename Counts>
Index ShortestRun(const RowsPlan& rows, Index groups, Counts counts) {
  Index shortest = kMaxIndex;
  ForEachEnd(rows, [&](const GroupedShape& shape, const Window& window) {
    if (!counts(window.store)) return;
    const Index width = ElementSize(window.dtype);
    const RunPattern part = FindRuns(shape.Part(0, groups).extents, window.strides, width, 0);
    // One element for each group is little beside the groups themselves.
    if (part.buffer_bytes <= groups * width) return;
    if (part.run_bytes == FindRuns(shape.extents, window.strides, width, 0).run_bytes) return;
    shortest = std::min(shortest, part.run_bytes);
  });
  return shortest;
}

// Whether each stream among the targets gets the boxes of that many groups front to back.
bool WritesStreamsInOrder(const Plan& plan, const RowsPlan& rows, Index groups) {
  bool in_order = true;
  int streams = 0;
  ForEachEnd(rows, [&](const GroupedShape& shape, const Window& window) {
    if (plan.stores[window.store].access != Access::kSequential) return;
    const Shape part = shape.Part(0, groups).extents;
    Index outer_place = kMaxIndex;
    for (DimensionIndex axis = 0; axis < Rank(part); ++axis) {
      if (part[axis] == shape.extents[axis]) continue;
      in_order = in_order && shape.places[axis] < outer_place;
      outer_place = shape.places[axis];
    }
    in_order = in_order && IsRun(part, shape.extents) && ++streams == 1 &&
               plan.stores[window.store].number == 0;
  });
  return in_order;
}

bool GrowRowsBox(const Plan& plan, Index budget, bool in_bundles, Pass& pass) {
  const RowsPlan& rows = pass.rows();
  const auto is_file = [&](StoreId id) {
    return plan.stores[id].access != Access::kMemory && !(in_bundles && plan.stores[id].chunks);
  };
  const auto memory = [&](const Shape& box) {
    return RowsBoxMemory(plan, pass, ElementCount(box));
  };
  const auto run = [&] { return ShortestRun(rows, ElementCount(pass.box), is_file); };
  const auto in_order = [&] { return WritesStreamsInOrder(plan, rows, ElementCount(pass.box)); };
  pass.box = rows.groups;
  if (memory(pass.box) > std::min(budget, kPreferredBoxMemory)) {
    Shape larger = pass.box = Shape(rows.groups.size(), 1);
    while (Double(rows.groups, larger) && memory(larger) <= std::min(budget, kMostBoxMemory) &&
           (memory(larger) <= kPreferredBoxMemory || run() < kWantedFileRun || !in_order())) {
      pass.box = larger;
    }
  }
  return memory(pass.box) <= budget && run() >= kShortestFileRun && in_order();
}

}  // namespace

StoreRead::StoreRead(const Window& window, const Box& box)
    : store(window.store),
      runs(FindRuns(box.extents, window.strides, ElementSize(window.dtype), kReadThroughGap)),
      start(window.offset + Dot(box.origin, window.strides) + runs.file_start) {}

bool StoreRead::HasSameBytes(const StoreRead& other) const {
  const auto same = [](const Loop& a, const Loop& b) {
    return a.extent == b.extent && a.source_stride == b.source_stride;
  };
  return store == other.store && start == other.start && runs.run_bytes == other.runs.run_bytes &&
         std::ranges::equal(runs.loops, other.runs.loops, same);
}

bool ChooseRowsTile(const Plan& plan, std::span<const StoreId> scratch, RowsPlan& rows) {
  const Index groups = ElementCount(rows.groups);
  Index scratch_bytes = 0;  // These two are for one group.
  for (const StoreId id : scratch) scratch_bytes += plan.stores[id].size / groups;
  Index read_bytes = 1;
  Index wanted_groups = 1;
  Index shortest_run = kShortestMemoryRun;
  for (const Stage& stage : rows.stages) {
    const Index elements = ElementCount(stage.read.extents) / groups;
    const Index width = ElementSize(stage.pass.views[0].pieces[0].leading().dtype);
    read_bytes = std::max(read_bytes, SaturatingMultiply(elements, width));
    if (!stage.pass.is<OrderPlan>()) continue;
    // Such a stage may gather the whole tile.
    for (const View& view : stage.pass.views) scratch_bytes += elements * ElementSize(view.dtype);
    if (elements <= kLongestRowInLane) wanted_groups = kRowsSideBySide;
    shortest_run = kShortestSortedRun;
  }
  const Index bytes = SaturatingAdd(read_bytes, scratch_bytes);
  const Index most =
      std::min(kLargestTile / bytes, kLargestScratch / std::max<Index>(scratch_bytes, 1));
  if (most == 0) return false;

  const auto is_not_scratch = [&](StoreId id) { return std::ranges::count(scratch, id) == 0; };
  const auto run = [&] { return ShortestRun(rows, ElementCount(rows.tile), is_not_scratch); };
  Shape larger = rows.tile = Shape(rows.groups.size(), 1);
  while ((ElementCount(rows.tile) * bytes < kPreferredTile ||
          ElementCount(rows.tile) < wanted_groups || run() < kFullSpeedRun) &&
         Double(rows.groups, larger) && ElementCount(larger) <= most) {
    rows.tile = larger;
  }
  return run() >= shortest_run;
}

Index RowsBoxMemory(const Plan& plan, const Pass& pass, Index groups) {
  Index bytes = 0;
  std::vector<StoreRead> reads;
  ForEachEnd(pass.rows(), [&](const GroupedShape& shape, const Window& window) {
    const StorePlan& store = plan.stores[window.store];
    if (store.access == Access::kMemory) return;
    const Box box = shape.Part(0, groups);
    if (std::ranges::count(pass.targets, window.store) > 0) {
      const Index size = DataBytes({window.dtype, box.extents});
      bytes = SaturatingAdd(bytes, WriteMemory(plan, window.store, size));
      return;
    }
    const StoreRead read(window, box);
    if (std::ranges::any_of(reads, [&](const auto& each) { return each.HasSameBytes(read); })) {
      return;
    }
    bytes = SaturatingAdd(bytes, BufferFootprint(reads.emplace_back(read).runs.buffer_bytes));
  });
  return bytes;
}

bool ChooseRowsBox(const Plan& plan, Index budget, Pass& pass) {
  return GrowRowsBox(plan, budget, /*in_bundles=*/false, pass);
}

bool ChooseRowsBoxInBundles(const Plan& plan, Index budget, Pass& pass) {
  return GrowRowsBox(plan, budget, /*in_bundles=*/true, pass);
}

}  // namespace reaxis
