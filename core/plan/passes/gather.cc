#include "core/plan/passes/gather.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <utility>

#include "core/base/status.h"
#include "core/tensor/loops.h"

namespace reaxis {
namespace {

// A program with more windows is run first, so that one gather does for all.
constexpr std::size_t kMostGatheredWindows = 3;

void StoreView(Plan& plan, View& view, bool keep_broadcasts) {
  plan.passes.push_back(Materialize(plan, view, keep_broadcasts));
}

// Leaves the source one piece.
void PrepareSource(Plan& plan, Flow& source, Index result_elements) {
  View& view = source.view;
  const bool computes_again = Computes(view) && result_elements / 2 >= ElementCount(source.shape);
  if (view.pieces.size() > 1 || view.pieces[0].windows.size() > kMostGatheredWindows ||
      computes_again) {
    StoreView(plan, view, /*keep_broadcasts=*/true);
  }
}

// Makes the view repeat position 0 of the axis `count` times. Returns each window's stride along
// it.
Indices PinAxis(Plan& plan, Flow& source, DimensionIndex axis, Index count) {
  View& view = source.view;
  const DimensionIndex place = IsolateAxis(plan, source, axis);
  Indices steps;
  for (const Window& window : view.pieces[0].windows) steps.push_back(window.strides[place]);
  SelectPositions(view, place, 0, 1, 1);
  InsertAxis(view, place, count);
  DropUnitAxes(view);
  return steps;
}

// Only the indices may be stored on the way, for the source's view no longer shows all of it.
void AlignIndices(Plan& plan, View& source, View& indices) {
  if (indices.pieces.size() > 1 || Computes(indices)) StoreView(plan, indices, true);
  MergeAllAxes(indices);
  if (SplitToMatch(source, indices.extents) && SplitToMatch(indices, source.extents)) return;
  StoreView(plan, indices, /*keep_broadcasts=*/false);
  MergeAllAxes(indices);
  REAXIS_CHECK(SplitToMatch(indices, source.extents));
}

void MergeLoops(Pass& pass) {
  DimensionIndex& outer_axes = pass.gather().outer_axes;
  for (DimensionIndex outer = Rank(pass.extents()) - 2; outer >= 0; --outer) {
    const auto can_merge = [&](const View& view) { return CanMergeAxes(view, outer); };
    if (outer + 1 == outer_axes || !std::ranges::all_of(pass.views, can_merge)) continue;
    for (View& view : pass.views) MergeAxes(view, outer);
    if (outer < outer_axes) --outer_axes;
  }
}

// Adds the pass that gathers one window, and makes the window read its result. That lies in the
// order of the source, so any transposition is left to the pass that reads it.
void GatherWindow(Plan& plan, Pass pass, const View& indices, Window& window) {
  const Shape& extents = indices.extents;
  const Index step = std::abs(pass.gather().step);
  const auto stride = [&](Index axis) {
    return window.strides[axis] == 0 ? step : std::abs(window.strides[axis]);
  };
  Indices order;
  for (DimensionIndex axis = 0; axis < Rank(extents); ++axis) {
    if (window.strides[axis] != 0 || !IsBroadcast(indices, axis)) order.push_back(axis);
  }
  std::ranges::sort(order, {}, [&](Index axis) { return std::pair(-stride(axis), axis); });
  pass.gather().outer_axes =
      std::ranges::count_if(order, [&](Index i) { return stride(i) > step; });

  pass.views = {{window.dtype, extents, {{Box::Whole(extents), {window}}}}, indices};
  for (View& view : pass.views) PickAxes(view, order);
  if (!InStoredOrder(pass.views[1])) StoreView(plan, pass.views[1], /*keep_broadcasts=*/true);

  window = AddTarget(plan, window.dtype, extents, order, pass);
  MergeLoops(pass);
  if (order.empty()) {
    for (View& view : pass.views) InsertAxis(view, 0, 1);
  }
  plan.passes.push_back(std::move(pass));
}

}  // namespace

std::optional<RangeCheck> CheckOf(const IndexRange& range, std::span<const Flow> extremes) {
  if (extremes.empty()) return std::nullopt;
  return RangeCheck{range,
                    {extremes[0].view.pieces[0].leading(), extremes[1].view.pieces[0].leading()}};
}

Flow BuildGather(Plan& plan, const Gather& gather, std::span<Flow> operands) {
  Flow& source = operands[0];
  Flow& indices = operands[1];
  if (indices.empty()) return {indices.shape, {source.view.dtype}};
  PrepareSource(plan, source, ElementCount(indices.shape));
  const Indices steps = PinAxis(plan, source, gather.axis, indices.shape[gather.axis]);
  AlignIndices(plan, source.view, indices.view);

  auto& windows = source.view.pieces[0].windows;
  for (std::size_t number = 0; number < windows.size(); ++number) {
    // The first is gathered even if no index can change it, because its pass checks the indices.
    if (number > 0 && steps[number] == 0) continue;
    const Pass pass{.kind = GatherPlan{source.shape[gather.axis], steps[number]},
                    .check = CheckOf(gather.range, operands.subspan(2))};
    GatherWindow(plan, pass, indices.view, windows[number]);
  }
  return {indices.shape, std::move(source.view)};
}

}  // namespace reaxis
