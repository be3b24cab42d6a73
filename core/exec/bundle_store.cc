#include "core/exec/bundle_store.h"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <cstdlib>
#include <mutex>
#include <utility>

#include "core/base/status.h"

namespace reaxis {
namespace {

// A disk reads a chunk of this size in about the time that it takes to announce one.
constexpr Index kSmallestPrefetchedChunk = Index{64} << 10;

bool Holds(const Box& outer, const Box& inner) {
  const std::optional<Box> common = Intersect(outer, inner);
  return common && common->extents == inner.extents;
}

void CopyCommon(const Box& common, const Bundle& from, const Bundle& to) {
  CopyStrided(common.extents, 1, from.At(common.origin), from.strides, to.At(common.origin),
              to.strides);
}

// The chunks along one merged axis that a box of whole quanta covers: the first, and how many.
std::pair<Index, Index> ChunksAlong(const MergedAxes& axes, const Box& box, DimensionIndex axis) {
  const Index each = axes.chunks_in_quantum[axis];
  const Index first = box.origin[axis] / axes.quanta[axis] * each;
  const Index end = CeilDiv(box.origin[axis] + box.extents[axis], axes.quanta[axis]) * each;
  return {first, std::min(end, axes.chunks[axis]) - first};
}

}  // namespace

// What the store has of one chunk.
struct BundleStore::Chunk {
  Indices position;  // In the layout's grid.
  Shape extents;
  std::byte* in_bundle;
  Indices bundle_strides;
  Index offset;  // In the decoded chunk.
  Indices strides;
  bool is_in_place;  // Whether the bundle has all of it, as it is decoded.
};

struct BundleStore::ThreadRoom {
  Buffer chunk;
  Buffer scratch;
};

absl::StatusOr<Bundle> BundleStore::Allocate(const Box& box) {
  REAXIS_ASSIGN_OR_RETURN(Buffer buffer, pool_.Allocate(ElementCount(box.extents)));
  return Bundle{box, DenseStrides(box.extents, 1), std::move(buffer)};
}

std::vector<Box> BundleStore::BundlesOf(const Box& hull) const {
  Box covered = hull;
  for (DimensionIndex axis = 0; axis < Rank(hull.origin); ++axis) {
    const Index size = bundling_.bundle[axis];
    const Index end = RoundUp(hull.origin[axis] + hull.extents[axis], size);
    covered.origin[axis] = hull.origin[axis] / size * size;
    covered.extents[axis] = std::min(end, bundling_.axes.extents[axis]) - covered.origin[axis];
  }
  const BoxGrid grid(covered, bundling_.bundle);
  std::vector<Box> boxes;
  boxes.reserve(grid.size());
  for (Index number = 0; number < grid.size(); ++number) boxes.push_back(grid[number]);
  return boxes;
}

std::vector<Bundle>::iterator BundleStore::Find(const Box& box) {
  return std::ranges::find_if(held_, [&](auto& each) { return each.box.origin == box.origin; });
}

Indices BundleStore::StridesIn(const Bundle& bundle, const Indices& strides,
                               const Shape& extents) const {
  Indices moved(strides.size(), 0);
  for (DimensionIndex axis = 0; axis < Rank(strides); ++axis) {
    if (extents[axis] == 1) continue;
    moved[axis] = Dot(Coordinates(bundling_.axes.extents, strides[axis]), bundle.strides);
  }
  return moved;
}

Index BundleStore::CountChunks(const Box& box) const {
  Index count = 1;
  for (DimensionIndex axis = 0; axis < Rank(box.origin); ++axis) {
    count *= ChunksAlong(bundling_.axes, box, axis).second;
  }
  return count;
}

BundleStore::Chunk BundleStore::ChunkOf(const Bundle& bundle, Index number) const {
  const MergedAxes& axes = bundling_.axes;
  Index in_store = 0;
  for (Index axis = Rank(axes.extents) - 1, unit = 1; axis >= 0; unit *= axes.chunks[axis--]) {
    const auto [first, count] = ChunksAlong(axes, bundle.box, axis);
    in_store += (first + number % count) * unit;
    number /= count;
  }
  const ChunkLayout& layout = chunks_.layout;
  const Indices strides = DenseStrides(chunks_.shape, ElementSize(layout.spec.dtype));
  Chunk chunk{.position = Coordinates(chunks_.counts(), in_store),
              .extents = chunks_.period,
              .strides = ChunkStrides(layout)};
  Index address = 0;
  for (DimensionIndex axis = 0; axis < Rank(strides); ++axis) {
    const Index first = chunk.position[axis] * chunks_.period[axis];
    const Index in_array = chunks_.start[axis] + first * chunks_.step[axis];
    address += first * strides[axis];
    chunk.extents[axis] = std::min(chunks_.period[axis], chunks_.shape[axis] - first);
    chunk.position[axis] = in_array / layout.chunk[axis];
    chunk.offset += in_array % layout.chunk[axis] * chunk.strides[axis];
    chunk.strides[axis] *= chunk.extents[axis] > 1 ? chunks_.step[axis] : 0;
  }
  chunk.in_bundle = bundle.At(Coordinates(axes.extents, address));
  chunk.bundle_strides = StridesIn(bundle, strides, chunk.extents);
  chunk.is_in_place = chunk.extents == layout.chunk && chunk.strides == chunk.bundle_strides;
  return chunk;
}

absl::Status BundleStore::ShareChunks(
    const Bundle& bundle, absl::FunctionRef<absl::Status(Index, const ThreadRoom&)> work) {
  const ChunkLayout& layout = chunks_.layout;
  std::vector<ThreadRoom> rooms(bundling_.threads);
  for (ThreadRoom& room : rooms) {
    REAXIS_ASSIGN_OR_RETURN(room.chunk, pool_.Allocate(layout.chunk_bytes()));
    REAXIS_ASSIGN_OR_RETURN(room.scratch, pool_.Allocate(layout.scratch_bytes));
  }
  const Index count = CountChunks(bundle.box);
  std::atomic<Index> next = 0;
  std::mutex failing;
  std::pair<Index, absl::Status> failure = {count, absl::OkStatus()};
  // Each task is a thread's room, and takes one chunk at a time so that they start in order.
  const auto share = [&](TaskQueue& queue) {
    const auto claim = queue.Claim();
    for (Index number = 0; claim && !runner_.Interrupted() && (number = next++) < count;) {
      absl::Status status = work(number, rooms[claim->first]);
      if (status.ok()) continue;
      next = count;
      const std::lock_guard lock(failing);
      if (number < failure.first) failure = {number, std::move(status)};
    }
  };
  REAXIS_RETURN_IF_ERROR(runner_.Share(bundling_.threads, /*bytes=*/kMaxIndex, share));
  return failure.second;
}

absl::StatusOr<const Bundle*> BundleStore::Decoded(const ChunkedStore& store, const Box& box) {
  if (const auto found = Find(box); found != held_.end()) return &*found;
  std::erase_if(held_, [&, axis = bundling_.paired_axis](const Bundle& other) {
    if (axis < 0) return true;
    Indices origin = other.box.origin;
    const Index distance = std::exchange(origin[axis], box.origin[axis]) - box.origin[axis];
    return origin != box.origin || std::abs(distance) != bundling_.bundle[axis];
  });
  REAXIS_ASSIGN_OR_RETURN(Bundle bundle, Allocate(box));
  const ChunkLayout& layout = chunks_.layout;
  const Index ahead = 2 * bundling_.threads;
  const Index count = layout.chunk_bytes() >= kSmallestPrefetchedChunk ? CountChunks(box) : 0;
  REAXIS_RETURN_IF_ERROR(ShareChunks(bundle, [&](Index number, const ThreadRoom& room) {
    if (number + ahead < count) store.PrefetchChunk(ChunkOf(bundle, number + ahead).position);
    const Chunk chunk = ChunkOf(bundle, number);
    const std::span into(chunk.is_in_place ? chunk.in_bundle : room.chunk.data(),
                         layout.chunk_bytes());
    REAXIS_RETURN_IF_ERROR(store.ReadChunk(chunk.position, into, room.scratch.bytes));
    if (chunk.is_in_place) return absl::OkStatus();
    CopyStrided(chunk.extents, ElementSize(layout.spec.dtype), into.data() + chunk.offset,
                chunk.strides, chunk.in_bundle, chunk.bundle_strides);
    return absl::OkStatus();
  }));
  return &held_.emplace_back(std::move(bundle));
}

absl::StatusOr<LoadedWindow> BundleStore::Load(const ChunkedStore& store, const Window& window,
                                               const Shape& extents) {
  const Shape& merged = bundling_.axes.extents;
  const Box hull =
      Hull(merged, {window.offset, window.strides, extents, ElementSize(window.dtype)});
  const Bundle* source = &joined_;
  if (joined_.buffer.owner == nullptr || !Holds(joined_.box, hull)) {
    joined_ = {};
    std::vector<Box> boxes = BundlesOf(hull);
    if (boxes.size() > 1) {
      REAXIS_ASSIGN_OR_RETURN(joined_, Allocate(hull));
    }
    // A bundle that is held goes first, since decoding the other may drop it.
    if (Find(boxes.back()) != held_.end()) std::ranges::reverse(boxes);
    for (const Box& box : boxes) {
      REAXIS_ASSIGN_OR_RETURN(const Bundle* bundle, Decoded(store, box));
      if (boxes.size() == 1) {
        source = bundle;
        break;
      }
      CopyCommon(*Intersect(box, hull), *bundle, joined_);
    }
  }
  return LoadedWindow{source->At(Coordinates(merged, window.offset)), window.dtype,
                      StridesIn(*source, window.strides, extents), source->buffer.owner};
}

void BundleStore::EndPiece() {
  if (!bundling_.ends_with_piece) return;
  held_.clear();
  joined_ = {};
}

absl::Status BundleStore::Encode(ChunkedSink& sink, int output, const Bundle& bundle) {
  const ChunkLayout& layout = chunks_.layout;
  std::mutex putting;
  std::condition_variable turn_changed;
  Index turn = 0;
  bool has_failed = false;
  return ShareChunks(bundle, [&](Index number, const ThreadRoom& room) {
    const Chunk chunk = ChunkOf(bundle, number);
    const std::span whole(chunk.is_in_place ? chunk.in_bundle : room.chunk.data(),
                          layout.chunk_bytes());
    if (chunk.extents != layout.chunk) std::ranges::fill(whole, std::byte{0});
    if (!chunk.is_in_place) {
      CopyStrided(chunk.extents, ElementSize(layout.spec.dtype), chunk.in_bundle,
                  chunk.bundle_strides, whole.data(), chunk.strides);
    }
    const auto encoded = sink.EncodeChunk(output, whole, room.scratch.bytes);
    if (sink.StoresChunksApart(output)) {
      return encoded.ok() ? sink.PutChunk(output, chunk.position, *encoded) : encoded.status();
    }
    std::unique_lock lock(putting);
    turn_changed.wait(lock, [&] { return turn == number; });
    absl::Status status = encoded.status();
    if (status.ok() && !has_failed) status = sink.PutChunk(output, chunk.position, *encoded);
    has_failed = has_failed || !status.ok();
    ++turn;
    turn_changed.notify_all();
    return status;
  });
}

absl::Status BundleStore::FillPart(ChunkedSink& sink, int output, const Box& box, Index bytes,
                                   absl::FunctionRef<absl::Status(const Bundle&)> fill) {
  if (Find(box) == held_.end()) {
    REAXIS_ASSIGN_OR_RETURN(held_.emplace_back(), Allocate(box));
  }
  const auto bundle = Find(box);
  REAXIS_RETURN_IF_ERROR(fill(*bundle));
  bundle->written += bytes;
  if (bundle->written < ElementCount(box.extents)) return absl::OkStatus();
  REAXIS_RETURN_IF_ERROR(Encode(sink, output, *bundle));
  held_.erase(bundle);
  return absl::OkStatus();
}

absl::Status BundleStore::Fill(ChunkedSink& sink, int output, const Window& window,
                               const Shape& extents,
                               absl::FunctionRef<absl::Status(const Destination&)> fill) {
  const Index width = ElementSize(window.dtype);
  const Index size = ElementCount(extents) * width;
  const Box hull = Hull(bundling_.axes.extents, {window.offset, window.strides, extents, width});
  const std::vector<Box> boxes = BundlesOf(hull);
  if (boxes.size() == 1) {
    return FillPart(sink, output, boxes[0], size, [&](const Bundle& bundle) {
      return fill({bundle.At(hull.origin), StridesIn(bundle, window.strides, extents),
                   WriteModeFor(std::ssize(bundle.buffer.bytes))});
    });
  }
  // The planner lets a box lie across bundles only if it fills its hull.
  REAXIS_CHECK(ElementCount(hull.extents) == size);
  REAXIS_ASSIGN_OR_RETURN(const Bundle made, Allocate(hull));
  REAXIS_RETURN_IF_ERROR(
      fill({made.buffer.data(), DenseStrides(extents, width), WriteMode::kCached}));
  for (const Box& box : boxes) {
    const Box common = *Intersect(box, hull);
    REAXIS_RETURN_IF_ERROR(
        FillPart(sink, output, box, ElementCount(common.extents), [&](const Bundle& bundle) {
          CopyCommon(common, made, bundle);
          return absl::OkStatus();
        }));
  }
  return absl::OkStatus();
}

}  // namespace reaxis
