// What one box of a pass holds in memory. The executor allocates by the same rules.
#pragma once

#include <optional>

#include "core/plan/plan.h"

namespace reaxis {

// For a view whose pieces interleave finely, as those of stack(axis=-1) do: the order of axes in
// which to lay them side by side first, so that one transposition replaces a scatter from each.
std::optional<Indices> InterleavingOrder(const View& view);

// The states of one lane that a fold keeps from one box to the next, over all its groups in
// progress. None where each group comes in one box.
Index CarriedStates(const Pass& pass);

// Whether the pass's parts were cut to the grids of its chunked inputs. Its boxes are then read
// where they lie in bundles, and would not suit a file.
inline bool FollowsGrids(const Pass& pass) {
  return !pass.part.empty() && pass.part != pass.extents();
}

// Whether a copy writes each tile on a thread of its own, while it decodes the chunks of the next.
inline bool WritesBehind(const Pass& pass) { return pass.tiled && !pass.part.empty(); }

// The buffers in which so many bytes wait to be written to a target. One in memory needs none, and
// a stream two, since it may still be sending one while the next is filled.
Index WriteMemory(const Plan& plan, StoreId target, Index bytes);

// The buffers that a box of the view is read into.
Index ReadMemory(const Plan& plan, const View& view, const Shape& box);

// The buffers that `box` is read into, assembled in and written from.
Index BoxMemory(const Plan& plan, const Pass& pass, const Shape& box);

// With the pass's own box, and a fold's groups in progress.
Index PassMemory(const Plan& plan, const Pass& pass, StateBytesFunction state_bytes);

}  // namespace reaxis
