#include "core/exec/run_stores.h"

#include <algorithm>
#include <mutex>
#include <utility>

#include "core/base/status.h"
#include "core/exec/bundle_store.h"
#include "core/exec/tiles/copier.h"
#include "core/io/concurrent_store.h"
#include "core/tensor/odometer.h"

namespace reaxis {
namespace {

using Role = StorePlan::Role;

// One read or write is short enough for an interruption to be noticed soon, even on a slow disk.
constexpr Index kLargestTransfer = Index{8} << 20;
// How far a file is asked for ahead of scattered reads, so that the disk has many to work on at
// once.
constexpr Index kPrefetchedBytes = Index{4} << 20;
constexpr Index kMostPrefetchedRuns = 256;

}  // namespace

RunStores::RunStores(const Plan& plan, std::span<const Input> inputs, Sink& sink, BufferPool& pool,
                     const std::string& spill_dir, TaskRunner& runner)
    : plan_(plan),
      inputs_(inputs),
      sink_(sink),
      pool_(pool),
      spill_(spill_dir, /*spill_limit=*/0, /*memory=*/0),  // The plan has counted both.
      runner_(runner),
      temporaries_(plan.stores.size()) {}

absl::Status RunStores::BeginPass(int number) {
  for (StoreId id = 0; id < std::ssize(plan_.stores); ++id) {
    const ChunkPlan* chunks = plan_.stores[id].chunks.get();
    if (chunks == nullptr || !chunks->passes.contains(number)) continue;
    temporaries_[id].bundles =
        std::make_shared<BundleStore>(*chunks, chunks->passes.at(number), pool_, runner_);
  }
  for (const StoreId id : plan_.passes[number].targets) {
    const StorePlan& store = plan_.stores[id];
    if (store.role != Role::kTemporary) continue;
    if (store.access == Access::kMemory) {
      REAXIS_ASSIGN_OR_RETURN(temporaries_[id].buffer, pool_.Allocate(store.size));
      continue;
    }
    temporaries_[id].spilled = std::make_unique<Spool>(spill_);
    REAXIS_RETURN_IF_ERROR(temporaries_[id].spilled->GrowTo(store.size));
  }
  return absl::OkStatus();
}

void RunStores::EndPass(int number) {
  for (StoreId id = 0; id < std::ssize(plan_.stores); ++id) {
    if (plan_.stores[id].last_pass == number || plan_.stores[id].chunks) temporaries_[id] = {};
  }
}

SharedBytes RunStores::Memory(StoreId id) const {
  const StorePlan& store = plan_.stores[id];
  if (store.role == Role::kInput) return inputs_[store.number].store->memory();
  if (store.role == Role::kConstant) return {store.bytes};
  return temporaries_[id].buffer.Share();
}

std::byte* RunStores::Room(StoreId id) {
  const StorePlan& store = plan_.stores[id];
  if (store.role != Role::kOutput) return temporaries_[id].buffer.data();
  const std::span<std::byte> room = sink_.memory(store.number);
  REAXIS_CHECK(std::ssize(room) >= store.size);
  return room.data();
}

absl::Status RunStores::Read(StoreId id, Index offset, std::span<std::byte> into) {
  const StorePlan& store = plan_.stores[id];
  if (store.role == Role::kOnDemand) {
    REAXIS_RETURN_IF_ERROR(runner_.Check());
    return temporaries_[id].maker(offset, {std::ssize(into), std::ssize(into)}, into.data());
  }
  if (store.access == Access::kSequential) {
    REAXIS_RETURN_IF_ERROR(FinishStreamsBefore(store.number));
  }
  for (Index done = 0; done < std::ssize(into); done += kLargestTransfer) {
    REAXIS_RETURN_IF_ERROR(runner_.Check());
    const auto part = into.subspan(done, std::min(kLargestTransfer, std::ssize(into) - done));
    REAXIS_RETURN_IF_ERROR(store.role == Role::kInput
                               ? inputs_[store.number].store->Read(offset + done, part)
                               : temporaries_[id].spilled->Read(offset + done, part));
  }
  return absl::OkStatus();
}

absl::Status RunStores::Write(StoreId id, Index offset, const SharedBytes& data) {
  const StorePlan& store = plan_.stores[id];
  if (store.access == Access::kSequential) {
    REAXIS_RETURN_IF_ERROR(FinishStreamsBefore(std::ssize(inputs_)));
  }
  const Index size = std::ssize(data.bytes);
  for (Index done = 0; done < size; done += kLargestTransfer) {
    REAXIS_RETURN_IF_ERROR(runner_.Check());
    const auto part = data.bytes.subspan(done, std::min(kLargestTransfer, size - done));
    REAXIS_RETURN_IF_ERROR(store.role == Role::kOutput
                               ? sink_.Write(store.number, offset + done, {part, data.owner})
                               : temporaries_[id].spilled->WriteAt(offset + done, part));
  }
  return absl::OkStatus();
}

void RunStores::Prefetch(StoreId id, Index offset, Index size) {
  const StorePlan& store = plan_.stores[id];
  if (store.role == Role::kOnDemand) return;
  if (store.role != Role::kInput) {
    temporaries_[id].spilled->Prefetch(offset, size);
  } else if (store.access == Access::kRandom) {
    inputs_[store.number].store->Prefetch(offset, size);
  }
}

absl::StatusOr<LoadedWindow> RunStores::LoadWindow(const Window& window, const Indices& start,
                                                   const Shape& extents) {
  const Index offset = window.offset + Dot(start, window.strides);
  if (plan_.stores[window.store].access == Access::kMemory) {
    SharedBytes memory = Memory(window.store);
    return LoadedWindow{memory.bytes.data() + offset, window.dtype, window.strides,
                        std::move(memory.owner)};
  }
  if (BundleStore* bundles = temporaries_[window.store].bundles.get()) {
    const ChunkedStore& chunks = *ChunksOf(inputs_[plan_.stores[window.store].number]);
    return bundles->Load(chunks, {window.store, window.dtype, offset, window.strides}, extents);
  }
  RunPattern runs = FindRuns(extents, window.strides, ElementSize(window.dtype), kReadThroughGap);
  REAXIS_ASSIGN_OR_RETURN(Buffer buffer, pool_.Allocate(runs.buffer_bytes));
  REAXIS_RETURN_IF_ERROR(ReadRuns(window.store, offset + runs.file_start, runs, buffer.data()));
  return LoadedWindow{buffer.data() + runs.buffer_start, window.dtype,
                      std::move(runs.buffer_strides), std::move(buffer.owner)};
}

absl::Status RunStores::ReadRuns(StoreId id, Index first, const RunPattern& runs,
                                 std::byte* buffer) {
  if (const Maker& maker = temporaries_[id].maker) return maker(first, runs, buffer);
  const Index count = runs.buffer_bytes / runs.run_bytes;
  const Index lead =
      count > 1 ? std::min(kPrefetchedBytes / runs.run_bytes, kMostPrefetchedRuns) : 0;
  const auto read = [&](Index begin, Index end) -> absl::Status {
    Odometer run(runs.loops, begin);
    Odometer ahead = run;
    for (Index done = begin, asked = begin; done < end; ++done, run.Advance()) {
      for (; lead > 0 && asked < std::min(done + lead, end); ++asked, ahead.Advance()) {
        Prefetch(id, first + ahead.source(), runs.run_bytes);
      }
      const std::span into(buffer + done * runs.run_bytes, runs.run_bytes);
      REAXIS_RETURN_IF_ERROR(Read(id, first + run.source(), into));
    }
    return absl::OkStatus();
  };
  const StorePlan& store = plan_.stores[id];
  if (count == 1 || store.role != Role::kInput ||
      dynamic_cast<const ConcurrentStore*>(inputs_[store.number].store.get()) == nullptr) {
    return read(0, count);
  }
  std::mutex mutex;
  absl::Status outcome;
  REAXIS_RETURN_IF_ERROR(runner_.Share(count, runs.buffer_bytes, [&](TaskQueue& queue) {
    while (const auto claim = queue.Claim()) {
      const absl::Status status = read(claim->first, claim->end);
      const std::lock_guard lock(mutex);
      outcome.Update(status);
    }
  }));
  return outcome;
}

absl::StatusOr<LoadedPiece> RunStores::Load(const Piece& piece, const Box& box) {
  Indices start = box.origin;
  bool is_last = true;
  for (DimensionIndex axis = 0; axis < Rank(start); ++axis) {
    start[axis] -= piece.region.origin[axis];
    is_last = is_last && start[axis] + box.extents[axis] == piece.region.extents[axis];
  }
  LoadedPiece loaded{.program = piece.program};
  for (const Window& window : piece.windows) {
    REAXIS_ASSIGN_OR_RETURN(loaded.windows.emplace_back(), LoadWindow(window, start, box.extents));
    BundleStore* bundles = temporaries_[window.store].bundles.get();
    if (is_last && bundles != nullptr) bundles->EndPiece();
  }
  return loaded;
}

absl::StatusOr<PendingBox> RunStores::StartBox(StoreId id, const TensorSpec& whole, const Box& box,
                                               bool dense) {
  const Index width = ElementSize(whole.dtype);
  const StorePlan& store = plan_.stores[id];
  if (store.access == Access::kMemory && (!dense || IsRun(box.extents, whole.shape))) {
    const Indices strides = DenseStrides(whole.shape, width);
    return PendingBox{{Room(id) + Dot(box.origin, strides), strides, WriteModeFor(store.size)}};
  }
  const Index size = ElementCount(box.extents) * width;
  REAXIS_ASSIGN_OR_RETURN(const Buffer buffer, Allocate(size));
  const Destination place{buffer.data(), DenseStrides(box.extents, width), WriteModeFor(size)};
  return PendingBox{place, id, whole, box, buffer};
}

absl::Status RunStores::FinishBox(const PendingBox& pending) {
  if (pending.buffer.bytes.empty()) return absl::OkStatus();
  return WriteBox(pending.store, pending.whole, pending.box, pending.buffer);
}

absl::Status RunStores::FillBox(StoreId id, const TensorSpec& whole, const Box& box,
                                absl::FunctionRef<absl::Status(const Destination&)> fill) {
  if (BundleStore* bundles = temporaries_[id].bundles.get()) {
    const Indices strides = DenseStrides(whole.shape, ElementSize(whole.dtype));
    return bundles->Fill(dynamic_cast<ChunkedSink&>(sink_), plan_.stores[id].number,
                         {id, whole.dtype, Dot(box.origin, strides), strides}, box.extents, fill);
  }
  REAXIS_ASSIGN_OR_RETURN(const PendingBox pending, StartBox(id, whole, box));
  REAXIS_RETURN_IF_ERROR(fill(pending.place));
  return FinishBox(pending);
}

absl::Status RunStores::WriteBox(StoreId id, const TensorSpec& whole, const Box& box,
                                 const Buffer& data) {
  const Index width = ElementSize(whole.dtype);
  if (plan_.stores[id].access == Access::kMemory || temporaries_[id].bundles) {
    return FillBox(id, whole, box, [&](const Destination& place) {
      CopyStrided(box.extents, width, data.data(), DenseStrides(box.extents, width), place.data,
                  place.strides);
      return absl::OkStatus();
    });
  }
  const Indices strides = DenseStrides(whole.shape, width);
  const Index offset = Dot(box.origin, strides);
  const RunPattern runs = FindRuns(box.extents, strides, width, /*gap=*/0);
  Odometer run(runs.loops, 0);
  for (Index done = 0; done < runs.buffer_bytes; done += runs.run_bytes, run.Advance()) {
    REAXIS_RETURN_IF_ERROR(
        Write(id, offset + run.source(), {data.bytes.subspan(done, runs.run_bytes), data.owner}));
  }
  return absl::OkStatus();
}

absl::Status RunStores::FinishStreamsBefore(int input) {
  for (; next_stream_ < input; ++next_stream_) {
    if (plan_.stores[next_stream_].access != Access::kSequential) continue;
    REAXIS_RETURN_IF_ERROR(inputs_[next_stream_].store->Finish());
  }
  return absl::OkStatus();
}

absl::Status RunStores::FinishInputs() {
  REAXIS_RETURN_IF_ERROR(FinishStreamsBefore(std::ssize(inputs_)));
  for (const Input& input : inputs_) {
    if (input.store->access() != Access::kSequential) REAXIS_RETURN_IF_ERROR(input.store->Finish());
  }
  return absl::OkStatus();
}

}  // namespace reaxis
