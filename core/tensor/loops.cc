#include "core/tensor/loops.h"

#include <algorithm>
#include <cstdlib>

#include "core/tensor/box.h"

namespace reaxis {

LoopNest SimplifyLoops(std::span<const Index> extents, std::span<const Index> source_strides,
                       std::span<const Index> destination_strides, Index width) {
  LoopNest nest{{}, width};
  Loops& loops = nest.loops;
  for (DimensionIndex axis = 0; axis < Rank(extents); ++axis) {
    if (extents[axis] == 1) continue;
    loops.push_back({extents[axis], source_strides[axis], destination_strides[axis]});
  }
  std::sort(loops.begin(), loops.end(), [](const Loop& a, const Loop& b) {
    return a.destination_stride > b.destination_stride;
  });

  std::size_t kept = 0;
  for (const Loop inner : loops) {
    Loop* outer = kept > 0 ? &loops[kept - 1] : nullptr;
    if (outer != nullptr && outer->source_stride == inner.source_stride * inner.extent &&
        outer->destination_stride == inner.destination_stride * inner.extent) {
      *outer = {outer->extent * inner.extent, inner.source_stride, inner.destination_stride};
    } else {
      loops[kept++] = inner;
    }
  }
  loops.resize(kept);

  if (kept > 0 && loops.back().source_stride == width && loops.back().destination_stride == width) {
    nest.width *= loops.back().extent;
    loops.pop_back();
  }
  return nest;
}

Indices AxesByStride(std::span<const Index> strides) {
  Indices axes = AllAxes(Rank(strides));
  std::sort(axes.begin(), axes.end(), [&](Index a, Index b) {
    return std::abs(strides[a]) != std::abs(strides[b])
               ? std::abs(strides[a]) > std::abs(strides[b])
               : a < b;
  });
  return axes;
}

RunPattern FindRuns(std::span<const Index> extents, std::span<const Index> strides, Index width,
                    Index gap) {
  RunPattern pattern{.run_bytes = width, .buffer_bytes = width};
  pattern.buffer_strides.assign(extents.size(), 0);
  const Indices axes = AxesByStride(strides);
  for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
    const Index extent = extents[*axis];
    const Index stride = std::abs(strides[*axis]);
    if (extent == 1 || stride == 0) continue;
    Index buffer_stride = stride;
    if (pattern.loops.empty() && stride - pattern.run_bytes <= gap) {
      pattern.run_bytes += stride * (extent - 1);
      pattern.buffer_bytes = pattern.run_bytes;
    } else {
      buffer_stride = pattern.buffer_bytes;
      pattern.loops.insert(pattern.loops.begin(), {extent, stride, buffer_stride});
      pattern.buffer_bytes *= extent;
    }
    if (strides[*axis] < 0) {
      pattern.file_start -= stride * (extent - 1);
      pattern.buffer_start += buffer_stride * (extent - 1);
      buffer_stride = -buffer_stride;
    }
    pattern.buffer_strides[*axis] = buffer_stride;
  }
  return pattern;
}

}  // namespace reaxis
