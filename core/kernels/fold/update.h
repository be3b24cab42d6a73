// What Reducer::Update hands to a kernel: rows that are safe to read, and what to prefetch.
#pragma once

#include <cstdint>

#include "core/kernels/fold/reducer.h"

namespace reaxis::folding {

// No vector has more lanes.
inline constexpr Index kMostVectorLanes = 16;

// What a kernel prefetches: it moves a cursor evenly over `bytes` bytes while it works, and fetches
// from base + cursor + detours[cursor / kDetourBytes % kDetours]. The detours let one loop follow
// any pattern of addresses.
struct Lookahead {
  static constexpr Index kDetourBytes = 256;
  static constexpr Index kDetours = 256;

  std::uintptr_t base = 0;
  std::uintptr_t cursor = 0;
  Index bytes = 0;
  // When the cursor has passed `jump_at`, `jump` is added to the base, once.
  std::uintptr_t jump_at = UINTPTR_MAX;
  std::uintptr_t jump = 0;
  const Index* detours = nullptr;
  bool into_l1 = false;  // Otherwise into L2.
};

struct UpdateCall {
  FoldRows rows;
  const FoldOptions* options;
  Lookahead x;
  Lookahead y;
};

}  // namespace reaxis::folding
