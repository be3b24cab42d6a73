// Stores and sinks that are made of chunks. A format says how to read or write one chunk. The
// planner and the executor choose the chunks, their order and their threads, and own the memory.
#pragma once

#include <cstddef>
#include <span>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "core/tensor/chunk_layout.h"
#include "reaxis/io.h"

namespace reaxis {

// A position counts chunks, not elements. Errors should name the file and the chunk.
class ChunkedStore : public Store {
 public:
  explicit ChunkedStore(ChunkLayout layout) : layout_(std::move(layout)) {}

  const ChunkLayout& layout() const { return layout_; }

  // Fetches and decodes a chunk, or gives the fill value if it is absent. `into` has the layout's
  // chunk_bytes(), of which the padding may be left as it is, and `scratch` has its scratch_bytes.
  // Many threads call this at once, so a library with one lock should be left before decoding.
  virtual absl::Status ReadChunk(const Indices& position, std::span<std::byte> into,
                                 std::span<std::byte> scratch) const = 0;

  // A hint that the chunk will soon be read. It should return at once.
  virtual void PrefetchChunk(const Indices& /*position*/) const {}

  Access access() const final { return Access::kRandom; }
  Index size() const final { return DataBytes(layout_.spec); }

  // Decodes every chunk that it touches anew, so it is for a few bytes. Runs do not call it.
  absl::Status Read(Index offset, std::span<std::byte> into) final;

 private:
  ChunkLayout layout_;
};

// Takes every output of a run as chunks, each once and in no promised order. Write is never called.
class ChunkedSink : public Sink {
 public:
  // Each of the `expected` outputs has a layout, whose spec has its dtype and as many elements.
  ChunkedSink(std::span<const OutputSpec> expected, std::vector<ChunkLayout> layouts)
      : expected_(expected), layouts_(std::move(layouts)) {}

  std::span<const ChunkLayout> layouts() const { return layouts_; }

  // Gives the bytes to store, which lie in `chunk` or in `scratch`. The chunk is row-major and
  // little-endian, and its padding is zero. Many threads call this at once.
  virtual absl::StatusOr<std::span<const std::byte>> EncodeChunk(
      int output, std::span<const std::byte> chunk, std::span<std::byte> scratch) const = 0;

  // Stores what EncodeChunk gave. Calls come from any thread, but one at a time, and in an order
  // that does not depend on the threads.
  virtual absl::Status PutChunk(int output, const Indices& position,
                                std::span<const std::byte> encoded) = 0;

  // If this holds, as where each chunk is a file, many threads call PutChunk at once instead.
  virtual bool StoresChunksApart(int /*output*/) const { return false; }

  Access access() const final { return Access::kRandom; }
  // Refuses other outputs than the expected ones.
  absl::Status Begin(std::span<const OutputSpec> outputs) override;
  absl::Status Write(int output, Index offset, const SharedBytes& data) final;

 private:
  std::span<const OutputSpec> expected_;
  std::vector<ChunkLayout> layouts_;
};

// Null unless the input's store is chunked.
inline const ChunkedStore* ChunksOf(const Input& input) {
  return dynamic_cast<const ChunkedStore*>(input.store.get());
}

// None unless the sink is chunked.
inline std::span<const ChunkLayout> ChunksOf(const Sink& sink) {
  const auto* chunked = dynamic_cast<const ChunkedSink*>(&sink);
  return chunked != nullptr ? chunked->layouts() : std::span<const ChunkLayout>();
}

// For a reader. Chunks may be absent, so a small file can claim any shape. This fails for one that
// leaves the planner's sums no room. Its spec must be one that ByteSize accepts.
absl::Status CheckHeadroom(const ChunkLayout& layout);

// The strides of a decoded chunk, in bytes.
Indices ChunkStrides(const ChunkLayout& layout);

}  // namespace reaxis
