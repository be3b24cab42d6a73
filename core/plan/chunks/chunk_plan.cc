#include "core/plan/chunks/chunk_plan.h"

#include <algorithm>
#include <cstdlib>

#include "core/tensor/buffer.h"

namespace reaxis {

Index ChunkPlan::ThreadMemory() const {
  return SaturatingAdd(BufferFootprint(layout.chunk_bytes()),
                       BufferFootprint(layout.scratch_bytes));
}

MergedAxes MergeChunkAxes(const ChunkPlan& chunks, std::span<const ByteReach> reaches) {
  Shape extents = chunks.shape;
  Shape periods = chunks.period;
  extents.push_back(ElementSize(chunks.layout.spec.dtype));
  periods.push_back(extents.back());
  const Indices firsts = FindMerges(extents, reaches);
  MergedAxes merged;
  for (std::size_t run = 0; run + 1 < firsts.size(); ++run) {
    Index extent = 1;
    Index quantum = 1;
    Index chunks_in_quantum = 1;
    Index count = 1;
    for (Index axis = firsts[run + 1] - 1; axis >= firsts[run]; --axis) {
      if (periods[axis] > 1) {
        quantum = periods[axis] * extent;
        chunks_in_quantum = count;
      } else if (extents[axis] > 1 && extent % quantum != 0) {
        // The inner axes end in a short chunk, so only whole rows of them are evenly spaced.
        quantum = extent;
        chunks_in_quantum = count;
      }
      extent *= extents[axis];
      count *= CeilDiv(extents[axis], periods[axis]);
    }
    merged.extents.push_back(extent);
    merged.quanta.push_back(quantum);
    merged.chunks_in_quantum.push_back(chunks_in_quantum);
    merged.chunks.push_back(count);
  }
  return merged;
}

}  // namespace reaxis
