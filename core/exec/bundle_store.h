// A chunked input or output while one pass reads or writes it. See core/plan/chunks/chunk_plan.h.
#pragma once

#include <vector>

#include "absl/functional/function_ref.h"
#include "core/exec/task_runner.h"
#include "core/exec/tiles/copier.h"
#include "core/exec/tiles/loaded_piece.h"
#include "core/io/chunked.h"
#include "core/plan/chunks/chunk_plan.h"
#include "core/tensor/buffer.h"

namespace reaxis {

// A box of the merged axes, in memory.
struct Bundle {
  std::byte* At(const Indices& position) const {
    return buffer.data() + Dot(position, strides) - Dot(box.origin, strides);
  }

  Box box;
  Indices strides;
  Buffer buffer;
  Index written = 0;  // The bytes that a pass has given it.
};

// Belongs to the thread that started the run, and shares chunks among the others.
class BundleStore {
 public:
  BundleStore(const ChunkPlan& chunks, const Bundling& bundling, BufferPool& pool,
              TaskRunner& runner)
      : chunks_(chunks), bundling_(bundling), pool_(pool), runner_(runner) {}

  // Gives the box where it lies in a bundle, if one has all of it. `window` starts at the box.
  absl::StatusOr<LoadedWindow> Load(const ChunkedStore& store, const Window& window,
                                    const Shape& extents);

  // Says that a piece has been read to its end.
  void EndPiece();

  // Has `fill` make a box, in place if one bundle has all of it, and encodes the bundles that this
  // completes.
  absl::Status Fill(ChunkedSink& sink, int output, const Window& window, const Shape& extents,
                    absl::FunctionRef<absl::Status(const Destination&)> fill);

 private:
  struct Chunk;
  struct ThreadRoom;

  absl::StatusOr<Bundle> Allocate(const Box& box);
  // The bundles that meet the hull, in row-major order.
  std::vector<Box> BundlesOf(const Box& hull) const;
  std::vector<Bundle>::iterator Find(const Box& box);
  // Strides of the store, as they are in a bundle.
  Indices StridesIn(const Bundle& bundle, const Indices& strides, const Shape& extents) const;

  absl::StatusOr<const Bundle*> Decoded(const ChunkedStore& store, const Box& box);
  // Has `fill` give so many bytes to the bundle of `box`.
  absl::Status FillPart(ChunkedSink& sink, int output, const Box& box, Index bytes,
                        absl::FunctionRef<absl::Status(const Bundle&)> fill);
  absl::Status Encode(ChunkedSink& sink, int output, const Bundle& bundle);

  Index CountChunks(const Box& box) const;
  Chunk ChunkOf(const Bundle& bundle, Index number) const;
  // Calls `work` on all threads, for each chunk in turn, and gives the error of the first that
  // fails.
  absl::Status ShareChunks(const Bundle& bundle,
                           absl::FunctionRef<absl::Status(Index, const ThreadRoom&)> work);

  const ChunkPlan& chunks_;
  const Bundling& bundling_;
  BufferPool& pool_;
  TaskRunner& runner_;
  std::vector<Bundle> held_;
  Bundle joined_;  // The last box that lay across bundles.
};

}  // namespace reaxis
