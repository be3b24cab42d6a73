#include "core/plan/chunk_plan.h"

#include <algorithm>
#include <cstdlib>

#include "core/tensor/buffer.h"

namespace reaxis {

Index ChunkPlan::ThreadMemory() const {
  return SaturatingAdd(BufferFootprint(layout.chunk_bytes()),
                       BufferFootprint(layout.scratch_bytes));
}

ByteReach::ByteReach(Index offset, const Indices& all_strides, const Shape& all_extents,
                     Index width)
    : lowest(offset), highest(offset + width - 1) {
  for (DimensionIndex axis = 0; axis < Rank(all_extents); ++axis) {
    const Index distance = all_strides[axis] * (all_extents[axis] - 1);
    if (distance == 0) continue;
    (distance < 0 ? lowest : highest) += distance;
    strides.push_back(std::abs(all_strides[axis]));
    extents.push_back(all_extents[axis]);
  }
  if (width == 1) return;
  strides.push_back(1);
  extents.push_back(width);
}

Indices Coordinates(const Shape& extents, Index address) {
  Indices position(extents.size());
  for (DimensionIndex axis = Rank(extents) - 1; axis >= 0; --axis) {
    position[axis] = address % extents[axis];
    address /= extents[axis];
  }
  return position;
}

Box Hull(const Shape& extents, const ByteReach& reach) {
  Box hull{Coordinates(extents, reach.lowest), Coordinates(extents, reach.highest)};
  for (DimensionIndex axis = 0; axis < Rank(extents); ++axis) {
    hull.extents[axis] += 1 - hull.origin[axis];
  }
  return hull;
}

Indices FindMerges(const Shape& extents, std::span<const ByteReach> reaches) {
  const Indices sizes = DenseStrides(extents, 1);
  Indices firsts = {0};
  for (DimensionIndex axis = 1; axis < Rank(extents); ++axis) {
    const Index size = sizes[axis - 1];
    const auto carries = [&](const ByteReach& reach) {
      Index last = reach.lowest % size;
      for (DimensionIndex loop = 0; loop < Rank(reach.extents); ++loop) {
        last += reach.strides[loop] % size * (reach.extents[loop] - 1);
      }
      return last >= size;
    };
    if (std::ranges::none_of(reaches, carries)) firsts.push_back(axis);
  }
  firsts.push_back(Rank(extents));
  return firsts;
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
