#include "core/io/chunked.h"

#include <algorithm>

#include "core/base/status.h"
#include "core/io/byte_writer.h"
#include "core/tensor/buffer.h"
#include "core/tensor/dtype.h"

namespace reaxis {

absl::Status ChunkedStore::Read(Index offset, std::span<std::byte> into) {
  const Shape& shape = layout_.spec.shape;
  const Index width = ElementSize(layout_.spec.dtype);
  const Indices strides = DenseStrides(shape, width);
  const Indices chunk_strides = ChunkStrides(layout_);
  REAXIS_ASSIGN_OR_RETURN(const Buffer chunk, AllocateBuffer(layout_.chunk_bytes()));
  REAXIS_ASSIGN_OR_RETURN(const Buffer scratch, AllocateBuffer(layout_.scratch_bytes));
  Indices position(shape.size());
  Indices decoded;
  for (Index done = 0; done < std::ssize(into); ++done) {
    Index within = (offset + done) % width;
    for (DimensionIndex axis = 0; axis < Rank(shape); ++axis) {
      const Index place = (offset + done) / strides[axis] % shape[axis];
      position[axis] = place / layout_.chunk[axis];
      within += place % layout_.chunk[axis] * chunk_strides[axis];
    }
    if (done == 0 || position != decoded) {
      REAXIS_RETURN_IF_ERROR(ReadChunk(decoded = position, chunk.bytes, scratch.bytes));
    }
    into[done] = chunk.bytes[within];
  }
  return absl::OkStatus();
}

absl::Status ChunkedSink::Begin(std::span<const OutputSpec> outputs) {
  return CheckOutputs(outputs, expected_);
}

absl::Status ChunkedSink::Write(int /*output*/, Index /*offset*/, const SharedBytes& /*data*/) {
  return absl::InternalError("this output takes only whole chunks");
}

absl::Status CheckHeadroom(const ChunkLayout& layout) {
  // No memory or disk holds a sixteenth of all that can be counted.
  constexpr Index kHeadroom = 16;
  if (!SizeFits(layout.chunk, kHeadroom * kLargestElement)) {
    return Invalid("its chunks or shards are too large");
  }
  if (SizeFits(layout.spec.shape, kHeadroom * ElementSize(layout.spec.dtype))) {
    return absl::OkStatus();
  }
  return Invalid("its shape ", layout.spec.shape, " is too large");
}

Indices ChunkStrides(const ChunkLayout& layout) {
  const Indices order = layout.order.empty() ? AllAxes(Rank(layout.chunk)) : layout.order;
  const Indices ordered = DenseStrides(Pick(layout.chunk, order), ElementSize(layout.spec.dtype));
  Indices strides(order.size());
  for (std::size_t place = 0; place < order.size(); ++place) strides[order[place]] = ordered[place];
  return strides;
}

}  // namespace reaxis
