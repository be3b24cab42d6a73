// Chooses how many groups a rows pass takes at a time: into memory as a box, and into cache as a
// tile. Both are runs of the groups.
#pragma once

#include <span>

#include "core/plan/plan.h"
#include "core/tensor/loops.h"

namespace reaxis {

// No plan counts a thread's scratch.
inline constexpr Index kLargestScratch = 1 << 20;

// Sets `rows.tile`. Fails where no tile both fits in cache and reads memory in long enough runs.
bool ChooseRowsTile(const Plan& plan, std::span<const StoreId> scratch, RowsPlan& rows);

// Sets `pass.box`. Fails where no box within `budget` reads and writes files in long enough runs,
// or gives a stream its bytes in order.
bool ChooseRowsBox(const Plan& plan, Index budget, Pass& pass);
// The same where chunked stores are read and written in bundles, and so need no long runs.
bool ChooseRowsBoxInBundles(const Plan& plan, Index budget, Pass& pass);

// The buffers that a box of this many groups is read into and written from.
Index RowsBoxMemory(const Plan& plan, const Pass& pass, Index groups);

// The bytes of a store that one window needs for one box. Stages that need the same share them.
struct StoreRead {
  StoreRead(const Window& window, const Box& box);

  bool HasSameBytes(const StoreRead& other) const;

  StoreId store;
  RunPattern runs;
  Index start;  // Of the first run.
};

}  // namespace reaxis
