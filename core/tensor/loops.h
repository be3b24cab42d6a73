// A strided copy as the fewest loops that do it, and a strided box as the fewest reads.
#pragma once

#include <span>

#include "absl/container/inlined_vector.h"
#include "core/tensor/shape.h"

namespace reaxis {

// Strides are in bytes.
struct Loop {
  Index extent;
  Index source_stride;
  Index destination_stride;
};

using Loops = absl::InlinedVector<Loop, 8>;

struct LoopNest {
  // From the largest destination stride to the smallest. No extent is 1, and no two loops could be
  // one.
  Loops loops;
  // The bytes that move as one: an element, or an inner run that is contiguous on both sides.
  Index width;
};

// Destination strides are positive, and no extent is 0.
LoopNest SimplifyLoops(std::span<const Index> extents, std::span<const Index> source_strides,
                       std::span<const Index> destination_strides, Index width);

// The axes from the largest absolute stride to the smallest.
Indices AxesByStride(std::span<const Index> strides);

// How a strided box passes between a file and a buffer: in runs of equal size, which lie end to
// end in the buffer and ascend in the file.
struct RunPattern {
  Index run_bytes = 0;
  Index buffer_bytes = 0;
  // The file is the source and the buffer the destination, outermost first.
  Loops loops;
  // Where the first run starts in the file, counted from the box's first element.
  Index file_start = 0;
  // How the box lies in the buffer.
  Index buffer_start = 0;
  Indices buffer_strides;
};

// Gaps of up to `gap` bytes become part of a run.
RunPattern FindRuns(std::span<const Index> extents, std::span<const Index> strides, Index width,
                    Index gap);

// Reading a page that is not needed costs less than another system call.
inline constexpr Index kReadThroughGap = 4096;

}  // namespace reaxis
