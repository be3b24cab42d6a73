// The stores of a plan while it runs: the caller's inputs and sink, and the temporaries.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <utility>

#include "absl/container/inlined_vector.h"
#include "absl/functional/function_ref.h"
#include "core/exec/copier.h"
#include "core/exec/loaded_piece.h"
#include "core/exec/task_runner.h"
#include "core/io/spool.h"
#include "core/plan/plan.h"
#include "core/tensor/buffer.h"
#include "core/tensor/loops.h"

namespace reaxis {

class BundleStore;

// Belongs to the thread that started the run.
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

  // Writes the row-major `data` of one box of a row-major store with these extents.
  absl::Status WriteBox(StoreId id, const Shape& extents, const Box& box, const Buffer& data);

  // Has `fill` make one box of a row-major store: in place, or in a buffer that is then written.
  absl::Status FillBox(StoreId id, const TensorSpec& whole, const Box& box,
                       absl::FunctionRef<absl::Status(const Destination&)> fill);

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
