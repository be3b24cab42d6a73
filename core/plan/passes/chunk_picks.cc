#include "core/plan/passes/chunk_picks.h"

#include <cstdlib>
#include <cstring>
#include <utility>
#include <vector>

#include "core/plan/chunks/chunk_plan.h"
#include "core/plan/chunks/regions.h"

namespace reaxis {
namespace {

// The flow's leading window, with the one stride by which it moves along an axis of the flow.
std::optional<Window> WindowAlong(const Flow& flow, DimensionIndex axis) {
  View view = flow.view;
  if (flow.empty() || view.pieces.size() > 1 || !SplitToMatch(view, flow.shape)) {
    return std::nullopt;
  }
  const Indices first = FirstViewAxes(view, flow.shape);
  if (first[axis + 1] - first[axis] != 1) return std::nullopt;
  PickAxes(view, Indices{first[axis]});
  return view.pieces[0].leading();
}

// How many chunks lie along the axis of an input that such a window moves on.
Index ChunksPassed(const PlanRequest& request, const Window& window) {
  if (window.store >= std::ssize(request.input_chunks)) return 0;
  const ChunkLayout* layout = request.input_chunks[window.store];
  if (layout == nullptr) return 0;
  const Indices step = Coordinates(layout->spec.shape,
                                   std::abs(window.strides[0]) / ElementSize(layout->spec.dtype));
  for (DimensionIndex axis = 0; axis < Rank(step); ++axis) {
    if (step[axis] != 0) return layout->counts()[axis];
  }
  return 0;
}

}  // namespace

std::optional<Flow> PickFromChunks(const PlanRequest& request, Plan& plan, const Gather& gather,
                                   std::span<const Flow> operands) {
  // Further operands are there to check indices that may be out of range.
  if (request.input_chunks.empty() || operands.size() > 2) return std::nullopt;
  const Flow& indices = operands[1];
  const Index count = indices.shape[gather.axis];
  const std::optional<Window> source = WindowAlong(operands[0], gather.axis);
  const std::optional<Window> list = WindowAlong(indices, gather.axis);
  if (!source || !list || count > kMostRegions || 2 * count > ChunksPassed(request, *source)) {
    return std::nullopt;
  }
  const bool is_list = plan.stores[list->store].role == StorePlan::Role::kConstant &&
                       list->dtype == DType::kInt64 && !Computes(indices.view) &&
                       list->strides[0] != 0 &&
                       DistinctBytes(indices.view) == count * Index{sizeof(Index)};
  if (!is_list) return std::nullopt;
  std::vector<Flow> slices(count, operands[0]);
  for (Index number = 0; number < count; ++number) {
    Index position = 0;
    std::memcpy(&position,
                &plan.stores[list->store].bytes[list->offset + number * list->strides[0]],
                sizeof(position));
    ApplyEdit(plan, Select{gather.axis, position, 1, 1}, slices[number]);
  }
  return JoinFlows(plan, std::move(slices), gather.axis);
}

}  // namespace reaxis
