// Chooses the shape of a copy's patches.
#pragma once

#include <optional>

#include "core/kernels/copy/copy.h"

namespace reaxis {

struct Patch {
  // The copy. An element of an odd width may have become one more loop.
  LoopNest nest;
  Indices extents;  // One for each loop.
  // Where both sides of the patch are too short for vectors, it goes through a scratch buffer in
  // which this loop is the innermost. That gives each of the two moves one long side.
  std::optional<int> pivot;
};

// How the runs of a patch lie in the buffer from which they are streamed.
struct RunLayout {
  Index bytes;
  Index pitch;
  Loops loops;     // The buffer is the source.
  int first_loop;  // The loops of the copy from this one on lie within a run.
};

// The loops of each move of a patch.
struct PatchLoops {
  std::optional<Loops> to_scratch;
  Loops last;
  RunLayout runs;  // Only when streaming.
};

// Tries shapes until the time that this takes outweighs what a better one could save on `bytes`.
Patch ChoosePatch(const LoopNest& nest, WriteMode mode, Index bytes);

PatchLoops LayOutPatch(const Patch& patch, WriteMode mode);

// The numbers of the loops, from the smallest stride in the source to the largest.
Indices SourceOrder(const Loops& loops);

}  // namespace reaxis
