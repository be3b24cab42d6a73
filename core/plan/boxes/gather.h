// How a gather reads its source, in which boxes, and what that takes.
#pragma once

#include "core/plan/plan.h"

namespace reaxis {

// The bytes that one index moves in a box: an element, or the box's part of a contiguous row.
Index CellBytes(const Pass& pass, const Shape& box);

// The part of the source that a box can reach. It has one more axis, last, for the index.
struct Slab {
  Slab(const Pass& pass, const Box& reaching);

  Window window;
  Box box;
};

// The buffer through which a box reads cells that lie close together.
Index CellBufferBytes(const Pass& pass, const Shape& box);

// The buffers of one box. The target's access must be decided.
Index GatherMemory(const Plan& plan, const Pass& pass);

// Sets the way of reading and the box.
void ChooseGatherBox(const Plan& plan, Index budget, Pass& pass);

// Whether any stretch of the result costs about its share of the whole, in whatever order the
// stretches are asked for.
bool CanGatherOnDemand(const Pass& pass);

// What it reads of the source, counting a read of a file as at least a page.
Index GatheredBytesRead(const Pass& pass);

}  // namespace reaxis
