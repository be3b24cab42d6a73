// The stores of a plan while it runs: the caller's inputs and sink, and the temporaries.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <utility>

#include "absl/container/inlined_vector.h"
#include "absl/functional/function_ref.h"
#include "core/exec/task_runner.h"
#include "core/exec/tiles/copier.h"
#include "core/exec/tiles/loaded_piece.h"
#include "core/io/spool.h"
#include "core/plan/plan.h"
#include "core/tensor/buffer.h"
#include "core/tensor/loops.h"

namespace reaxis {

class BundleStore;

// A box of a target while it is made: in place, or in a buffer that is then written.
struct PendingBox {
  Destination place;
  StoreId store;
  TensorSpec whole;
  Box box;
  Buffer buffer;  // Empty if it is made in place.
};

// Belongs to the thread that started the run. Another may only write to the spill meanwhile.
class RunStores {
 public:
  RunStores(const Plan& plan, std::span<const Input> inputs, Sink& sink, BufferPool& pool,
            const std::string& spill_dir, TaskRunner& runner);

  // Makes the pass's temporaries, and drops those for which it was the last.
  absl::Status BeginPass(int number);
  void EndPass(int number);

  // For a store in memory.
  SharedBytes Memory(StoreId id) const;
  std::byte* Room(StoreId id);

  // For any other that is not chunked.
  absl::Status Read(StoreId id, Index offset, std::span<std::byte> into);
  absl::Status Write(StoreId id, Index offset, const SharedBytes& data);
  void Prefetch(StoreId id, Index offset, Index size);

  // Has `maker` answer every read of a store on demand, until its last pass ends. It lays the runs,
  // which start at byte `first` of the store, end to end in `buffer`.
  using Maker = std::function<absl::Status(Index first, const RunPattern& runs, std::byte* buffer)>;
  void MakeOnDemand(StoreId id, Maker maker) { temporaries_[id].maker = std::move(maker); }

  // Brings `box`, which lies within the piece, into memory where it is not.
  absl::StatusOr<LoadedPiece> Load(const Piece& piece, const Box& box);
  // The same for one window. `start` counts from its first element.
  absl::StatusOr<LoadedWindow> LoadWindow(const Window& window, const Indices& start,
                                          const Shape& extents);

  // These four take a box of a store that holds `whole` in row-major order. With `dense`, the box's
  // own elements are to lie end to end, so it is made in place only if it is a run.
  absl::StatusOr<PendingBox> StartBox(StoreId id, const TensorSpec& whole, const Box& box,
                                      bool dense = false);
  absl::Status FinishBox(const PendingBox& pending);
  // Both of them, with `fill` between. This can also make a box where it lies among chunks.
  absl::Status FillBox(StoreId id, const TensorSpec& whole, const Box& box,
                       absl::FunctionRef<absl::Status(const Destination&)> fill);
  // For a box that has been made in row-major order.
  absl::Status WriteBox(StoreId id, const TensorSpec& whole, const Box& box, const Buffer& data);

  absl::StatusOr<Buffer> Allocate(Index size) { return pool_.Allocate(size); }

  // Calls Finish on every input that has not had it.
  absl::Status FinishInputs();

 private:
  struct Temporary {
    Buffer buffer;
    std::unique_ptr<Spool> spilled;
    Maker maker;
    std::shared_ptr<BundleStore> bundles;  // Of a chunked store, during a pass that uses it.
  };

  absl::Status ReadRuns(StoreId id, Index first, const RunPattern& runs, std::byte* buffer);
  absl::Status FinishStreamsBefore(int input);

  const Plan& plan_;
  std::span<const Input> inputs_;
  Sink& sink_;
  BufferPool& pool_;
  SpoolSpace spill_;
  TaskRunner& runner_;
  absl::InlinedVector<Temporary, 4> temporaries_;  // By store.
  int next_stream_ = 0;  // Every sequential input before this one is finished.
};

}  // namespace reaxis
