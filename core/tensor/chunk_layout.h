// How a format cuts an array into chunks, which are read and written only whole.
#pragma once

#include "core/tensor/box.h"

namespace reaxis {

struct ChunkLayout {
  // Of one decoded chunk. Those at the far edges have the same size, and end in padding.
  Index chunk_bytes() const { return ElementCount(chunk) * ElementSize(spec.dtype); }

  // How many chunks there are along each axis.
  Shape counts() const {
    Shape counts = spec.shape;
    for (std::size_t axis = 0; axis < counts.size(); ++axis) {
      counts[axis] = CeilDiv(counts[axis], chunk[axis]);
    }
    return counts;
  }

  // The array that is cut. It has the bytes of the tensor in their stored order, but may have other
  // axes, such as one for all the pages of a file.
  TensorSpec spec;
  // Each extent is at least 1, and may pass the array's. ByteSize must accept this shape.
  Shape chunk;
  // What one thread needs, beside the chunk itself, to decode or encode one.
  Index scratch_bytes = 0;
  // The axes of a decoded chunk from the slowest to the fastest. None means row-major, as it must
  // be for writing.
  Indices order;
};

}  // namespace reaxis
