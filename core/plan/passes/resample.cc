#include "core/plan/passes/resample.h"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <utility>

#include "core/base/status.h"
#include "core/plan/reach.h"
#include "core/tensor/loops.h"

namespace reaxis {
namespace {

// A thread computes all the taps of a result at once, so more than this are computed beforehand.
constexpr Index kMostComputedTaps = 1 << 15;

// Leaves out what the view repeats, since that is resized once.
Indices AxesInStoredOrder(const View& view, DimensionIndex resized) {
  const Indices& strides = view.pieces[0].leading().strides;
  const bool is_plain = view.pieces.size() == 1 && strides[resized] != 0;
  Indices order = is_plain ? AxesByStride(strides) : AllAxes(Rank(strides));
  const auto repeated = std::ranges::remove_if(
      order, [&](Index axis) { return axis != resized && IsBroadcast(view, axis); });
  order.erase(repeated.begin(), repeated.end());
  return order;
}

void CropTo(const Box& box, Pass& pass) {
  ResamplePlan& resample = pass.resample();
  const Taps needed = resample.Needs(box.origin[resample.axis], box.extents[resample.axis]);
  for (DimensionIndex axis = 0; axis < Rank(box.extents); ++axis) {
    const Taps kept = axis == resample.axis ? needed : Taps{box.origin[axis], box.extents[axis]};
    SelectPositions(pass.views[0], axis, kept.first, 1, kept.count);
  }
  resample.extents = box.extents;
  resample.first += box.origin[resample.axis];
  resample.first_of_source += needed.first;
}

void Crop(Plan& plan, Pass& pass, std::span<Pass* const> readers) {
  // The windows of a gather do not show how far it reaches.
  if (std::ranges::any_of(readers, [](const Pass* each) { return each->is<GatherPlan>(); })) {
    return;
  }
  const StoreId target = pass.targets[0];
  Bounds bounds(pass.extents(), ElementSize(pass.resample().dtype));
  std::vector<Window*> windows;
  for (Pass* reader : readers) {
    ForEachPieceOf(*reader, [&](Piece& piece) {
      for (Window& window : piece.windows) {
        if (window.store != target) continue;
        bounds.Add(window, piece.region.extents);
        windows.push_back(&window);
      }
    });
  }
  if (windows.empty()) return;
  for (Window* window : windows) bounds.Move(*window);
  CropTo(bounds.box(), pass);
  plan.stores[target].size = DataBytes({pass.resample().dtype, pass.extents()});
}

}  // namespace

Flow BuildResample(Plan& plan, const Resample& resample, const TensorSpec& result, Flow source) {
  if (source.empty()) return {result.shape, {result.dtype}};
  View& view = source.view;
  if (Computes(view) && MostTaps(resample.resampling) > kMostComputedTaps) {
    plan.passes.push_back(Materialize(plan, view, /*keep_broadcasts=*/true));
  }
  const DimensionIndex axis = IsolateAxis(plan, source, resample.axis);
  Shape extents = view.extents;
  extents[axis] = resample.resampling.to;

  const Indices order = AxesInStoredOrder(view, axis);
  PickAxes(view, order);
  const auto place = static_cast<DimensionIndex>(std::ranges::find(order, axis) - order.begin());
  Pass pass{.views = {std::move(view)},
            .kind = ResamplePlan{resample.resampling, place, result.dtype, Pick(extents, order)}};
  const Window window = AddTarget(plan, result.dtype, extents, order, pass);
  plan.passes.push_back(std::move(pass));

  Flow resized{result.shape, {result.dtype, extents, {{Box::Whole(extents), {window}}}}};
  DropUnitAxes(resized.view);
  return resized;
}

void CropResamplePasses(Plan& plan) {
  std::map<StoreId, std::vector<Pass*>> readers;
  for (const Pass& pass : plan.passes) {
    if (pass.is<ResamplePlan>()) readers[pass.targets[0]];
  }
  if (readers.empty()) return;
  // From the last to the first, since a cropped pass reads less itself.
  for (auto pass = plan.passes.rbegin(); pass != plan.passes.rend(); ++pass) {
    if (pass->is<ResamplePlan>()) Crop(plan, *pass, readers[pass->targets[0]]);
    ForEachWindowOf(*pass, [&](const Window& window) {
      const auto found = readers.find(window.store);
      if (found == readers.end()) return;
      if (found->second.empty() || found->second.back() != &*pass) found->second.push_back(&*pass);
    });
  }
}

}  // namespace reaxis
