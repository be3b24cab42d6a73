// Makes any stretch of a gather's result.
#pragma once

#include <cstddef>
#include <optional>
#include <span>

#include "core/exec/run_stores.h"
#include "core/exec/task_runner.h"
#include "core/kernels/copy/copy.h"
#include "core/plan/plan.h"

namespace reaxis {

// Belongs to the thread that started the run, and holds no more than GatherMemory.
class Gatherer {
 public:
  Gatherer(const Pass& pass, RunStores& stores, TaskRunner& runner);

  // Fills `into` with the bytes of the row-major result from `offset` on.
  absl::Status Read(Index offset, std::span<std::byte> into, WriteMode mode);

 private:
  absl::Status GatherBox(const Box& box, std::byte* target, WriteMode mode);
  absl::Status GatherFromCells(const Box& box, const LoadedWindow& indices, std::byte* target);
  // The box's view of its slab, with the stride of the index as one more.
  absl::StatusOr<LoadedWindow> LoadSlab(const Box& box);

  const Pass& pass_;
  const Index width_;
  RunStores& stores_;
  TaskRunner& runner_;
  std::optional<LoadedWindow> slab_;
  Box slab_box_;
};

}  // namespace reaxis
