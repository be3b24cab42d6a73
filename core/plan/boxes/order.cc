#include "core/plan/boxes/order.h"

#include <algorithm>

#include "core/plan/boxes/boxes.h"
#include "core/plan/boxes/footprint.h"
#include "core/tensor/buffer.h"

namespace reaxis {
namespace {

// These count elements. One thread sorts the longest run in a few dozen milliseconds, during which
// it notices no interruption.
constexpr Index kLongestRun = 1 << 21;
// Past this, counting finds a quantile sooner than sorting does, and on all threads.
constexpr Index kLongestSortedForQuantiles = 1 << 18;
// Selecting a few is fastest from a run that stays in cache.
constexpr Index kSelectedRun = 1 << 18;
constexpr Index kPreferredBatch = 1 << 20;
constexpr Index kLargestBatch = 1 << 24;
// A batch this small is taken under any limit.
constexpr Index kSmallestBatch = 1 << 9;
// Each run of a batch can have a thread.
constexpr Index kWantedRunsInBatch = 8;
constexpr Index kFewestRunsInBatch = 4;
// Merging more runs at once would read them in short pieces, and take long to cut them.
constexpr Index kWantedMergeWindow = 1 << 12;
constexpr Index kFewestMerged = 4;
constexpr Index kMostMerged = 128;

Index LongestRun(const OrderPlan& order) {
  const auto* sorting = std::get_if<Sorting>(&order.ordering);
  if (sorting == nullptr) return kLongestSortedForQuantiles;
  constexpr Index kShrinking = 16;
  return std::clamp(SaturatingMultiply(sorting->keep, kShrinking), kSelectedRun, kLongestRun);
}

// Elements are read in boxes that are runs of the view, which may take more memory than they do.
void ChooseBox(const Plan& plan, Index budget, Pass& pass) {
  const auto memory = [&] {
    Index most = 0;
    for (const View& view : pass.views) most = std::max(most, ReadMemory(plan, view, pass.box));
    return most;
  };
  Index elements = pass.order().batch;
  do {
    pass.box = FirstRun(pass.extents(), elements);
    elements /= 2;
  } while (elements > 0 && memory() > std::min(budget / 4, kPreferredBoxMemory));
}

bool Fits(const Plan& plan, Index budget, Pass& pass) {
  ChooseBox(plan, budget, pass);
  return OrderPassMemory(plan, pass) <= budget;
}

}  // namespace

bool ChooseWholeGroups(const Plan& plan, Index budget, Pass& pass) {
  OrderPlan& order = pass.order();
  const Index length = order.written.length;
  if (length > LongestRun(order)) return false;
  const Index larger_side = std::max(length, ResultLength(order.ordering, length));
  Index groups =
      std::min(std::max(kPreferredBatch / larger_side, kWantedRunsInBatch), order.groups);
  for (;; groups /= 2) {
    order.batch = groups * length;
    if (Fits(plan, budget, pass) || groups * larger_side <= kSmallestBatch) return true;
    if (groups == 1) return length <= kSmallestBatch;
  }
}

bool ChooseParts(const Plan& plan, Index budget, Pass& pass) {
  OrderPlan& order = pass.order();
  order.counts = std::holds_alternative<Quantiles>(order.ordering);
  for (Index most = order.counts ? kPreferredBatch : kLargestBatch;; most /= 2) {
    order.batch = most;
    if (!order.counts) {
      const Index length = order.written.length;
      const Index longest = std::min(LongestRun(order), most / kFewestRunsInBatch);
      const Index runs = std::max<Index>(CeilDiv(length, longest), 2);
      order.written.run = CeilDiv(length, runs);
      order.batch = std::min(most / order.written.run, runs) * order.written.run;
    }
    if (Fits(plan, budget, pass) || most == kSmallestBatch) return true;
  }
}

Pass MergeOf(const Pass& earlier) {
  Pass pass{.kind = earlier.kind};
  OrderPlan& order = pass.order();
  order.merged = order.written;
  const Shape shape = {order.groups * order.merged->stored()};
  for (std::size_t target = 0; target < earlier.targets.size(); ++target) {
    pass.views.push_back(View::Dense(earlier.targets[target], earlier.target_dtype(target), shape));
  }
  pass.box = pass.extents();
  return pass;
}

bool ChooseMerge(const Plan& plan, Index budget, Pass& pass) {
  OrderPlan& order = pass.order();
  order.batch = 2 * kPreferredBatch;
  while (order.batch > kSmallestBatch && OrderPassMemory(plan, pass) > budget) order.batch /= 2;
  const Index runs = std::clamp(order.batch / kWantedMergeWindow, kFewestMerged, kMostMerged);
  const Index run = std::min(SaturatingMultiply(order.merged->run, runs), order.written.length);
  order.written.run = std::max(order.written.run, run);
  return true;
}

Index OrderPassMemory(const Plan& plan, const Pass& pass) {
  const OrderPlan& order = pass.order();
  const Index batch = std::min(order.batch, ElementCount(pass.extents()));
  Index bytes = 0;
  Index reading = 0;
  for (const View& view : pass.views) {
    const bool in_memory = plan.stores[view.pieces[0].leading().store].access == Access::kMemory;
    if (!IsVerbatim(view)) reading = std::max(reading, ReadMemory(plan, view, pass.box));
    if (!IsVerbatim(view) || !in_memory) bytes += BufferFootprint(batch * ElementSize(view.dtype));
  }

  const Index run = order.written.run;
  const Index runs = CeilDiv(batch, run);
  const Index results = order.merged ? batch : runs * ResultLength(order.ordering, run);
  for (std::size_t target = 0; target < pass.targets.size(); ++target) {
    bytes +=
        WriteMemory(plan, pass.targets[target], results * ElementSize(pass.target_dtype(target)));
  }

  if (!order.merged && !order.counts) {
    const Index workspace = OrderWorkspace(order.ordering, pass.views[0].dtype, run).size();
    if (workspace > kLargestUncountedWorkspace) bytes += BufferFootprint(runs * workspace);
  }
  return SaturatingAdd(bytes, reading);
}

}  // namespace reaxis
