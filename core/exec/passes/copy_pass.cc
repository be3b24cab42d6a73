// The passes that move elements, and run their element programs on the way.
#include <algorithm>
#include <future>
#include <utility>

#include "core/base/status.h"
#include "core/exec/passes.h"
#include "core/exec/tiles/tiled_copy.h"
#include "core/plan/boxes/boxes.h"
#include "core/plan/boxes/footprint.h"
#include "core/plan/cost.h"

namespace reaxis {
namespace {

absl::Status ComputeTiles(const TiledCopy& copy, Index bytes, TaskRunner& runner) {
  return runner.Share(copy.tiles.size(), bytes, [&](TaskQueue& queue) {
    TileReader reader(copy.source);
    while (const auto claim = queue.Claim()) {
      Box next = copy.tiles[claim->first];
      for (Index number = claim->first + 1; number <= claim->end; ++number) {
        const Box tile = number < claim->end ? std::exchange(next, copy.tiles[number]) : next;
        reader.Write(tile, copy.destination, next.origin);
      }
    }
  });
}

absl::Status Copy(const LoadedPiece& source, const Shape& extents, const Destination& target,
                  TaskRunner& runner) {
  const Index width = ElementSize(source.dtype());
  const Index bytes =
      SaturatingMultiply(ElementCount(extents), 2 * width + ProgramCost(source.program));
  if (!source.program.empty()) {
    const Indices none(extents.size(), 0);
    const auto repeats = [&](const LoadedWindow& window) { return window.strides == none; };
    if (!std::ranges::all_of(source.windows, repeats)) {
      return ComputeTiles({source, extents, target}, bytes, runner);
    }
    // The border of a pad is one value, which is computed once.
    TileReader reader(source);
    const std::byte* value = reader.Read(Box::Whole(Shape(extents.size(), 1)));
    return Copy({{{value, source.dtype(), none}}}, extents, target, runner);
  }
  const CopyPlan plan = PlanCopy(
      SimplifyLoops(extents, source.leading().strides, target.strides, width), target.mode);
  return runner.Share(plan.tasks, bytes, [&](TaskQueue& queue) {
    while (const auto claim = queue.Claim()) {
      RunCopy(plan, source.leading().data, target.data, claim->first, claim->end);
    }
  });
}

absl::Status CopyPieces(const View& view, const Box& box, const Destination& target,
                        const PassContext& context) {
  for (const Piece& piece : view.pieces) {
    const std::optional<Box> part = Intersect(piece.region, box);
    if (!part) continue;
    REAXIS_ASSIGN_OR_RETURN(const LoadedPiece source, context.stores.Load(piece, *part));
    Destination place = target;
    place.data += Dot(part->origin, target.strides) - Dot(box.origin, target.strides);
    REAXIS_RETURN_IF_ERROR(Copy(source, part->extents, place, context.runner));
  }
  return absl::OkStatus();
}

absl::Status CopyBox(const View& view, const Box& box, bool interleaves, const Destination& target,
                     const PassContext& context) {
  if (!interleaves) return CopyPieces(view, box, target, context);
  REAXIS_ASSIGN_OR_RETURN(const LoadedPiece source, LoadView(view, box, context));
  return Copy(source, box.extents, target, context.runner);
}

// Hands on bytes that are already in order. Unless both stores are in memory, no kernel runs.
absl::Status HandOver(const Pass& pass, const PassContext& context) {
  RunStores& stores = context.stores;
  const View& view = pass.views[0];
  const Window& source = view.pieces[0].leading();
  const StoreId target = pass.targets[0];
  const Index size = DataBytes({view.dtype, view.extents});
  const bool from_memory = context.plan.stores[source.store].access == Access::kMemory;
  const bool to_memory = context.plan.stores[target].access == Access::kMemory;
  // Steps of this size keep the progress moving.
  const Index step = std::min(DataBytes({view.dtype, pass.box}), Index{64} << 20);
  for (Index done = 0; done < size; done += step) {
    const Index length = std::min(step, size - done);
    if (to_memory) {
      const std::span room(stores.Room(target) + done, length);
      REAXIS_RETURN_IF_ERROR(stores.Read(source.store, source.offset + done, room));
    } else if (from_memory) {
      SharedBytes data = stores.Memory(source.store);
      data.bytes = data.bytes.subspan(source.offset + done, length);
      REAXIS_RETURN_IF_ERROR(stores.Write(target, done, data));
    } else {
      REAXIS_ASSIGN_OR_RETURN(const Buffer buffer, stores.Allocate(length));
      REAXIS_RETURN_IF_ERROR(stores.Read(source.store, source.offset + done, buffer.bytes));
      REAXIS_RETURN_IF_ERROR(stores.Write(target, done, buffer.Share()));
    }
    context.progress(static_cast<double>(done + length) / size);
  }
  return absl::OkStatus();
}

// Lays the boxes of a tiled copy end to end in the spill.
class TileWriter {
 public:
  TileWriter(const Pass& pass, RunStores& stores) : pass_(pass), stores_(stores) {}

  absl::Status Append(Buffer tile) {
    const Index offset = std::exchange(end_, end_ + std::ssize(tile.bytes));
    auto write = [this, offset, tile = std::move(tile)]() mutable {
      return stores_.Write(pass_.targets[0], offset, std::exchange(tile, {}).Share());
    };
    if (!WritesBehind(pass_)) return write();
    REAXIS_RETURN_IF_ERROR(Wait());
    // If no thread can be started, the next wait does the writing.
    writing_ = std::async(std::launch::async | std::launch::deferred, std::move(write));
    return absl::OkStatus();
  }

  absl::Status Wait() { return writing_.valid() ? writing_.get() : absl::OkStatus(); }

 private:
  const Pass& pass_;
  RunStores& stores_;
  Index end_ = 0;
  std::future<absl::Status> writing_;
};

}  // namespace

absl::StatusOr<LoadedPiece> LoadView(const View& view, const Box& box, const PassContext& context) {
  if (view.pieces.size() == 1) return context.stores.Load(view.pieces[0], box);
  // What the whole view repeats is copied once.
  Box distinct = box;
  Indices strides(box.extents.size(), 0);
  Index size = ElementSize(view.dtype);
  const Indices order = InterleavingOrder(view).value_or(AllAxes(Rank(strides)));
  for (auto axis = order.rbegin(); axis != order.rend(); ++axis) {
    if (IsBroadcast(view, *axis)) {
      distinct.extents[*axis] = 1;
    } else {
      strides[*axis] = std::exchange(size, size * box.extents[*axis]);
    }
  }
  REAXIS_ASSIGN_OR_RETURN(Buffer buffer, context.stores.Allocate(size));
  REAXIS_RETURN_IF_ERROR(
      CopyPieces(view, distinct, {buffer.data(), strides, WriteModeFor(size)}, context));
  return LoadedPiece{{{buffer.data(), view.dtype, std::move(strides), std::move(buffer.owner)}}};
}

absl::StatusOr<SharedBytes> ReadRun(const View& view, Index first, Index count, Index box_elements,
                                    const PassContext& context) {
  const Index width = ElementSize(view.dtype);
  const Window& window = view.pieces[0].leading();
  const bool is_verbatim = IsVerbatim(view);
  if (is_verbatim && context.plan.stores[window.store].access == Access::kMemory) {
    SharedBytes memory = context.stores.Memory(window.store);
    memory.bytes = memory.bytes.subspan(window.offset + first * width, count * width);
    return memory;
  }
  REAXIS_ASSIGN_OR_RETURN(const Buffer buffer, context.stores.Allocate(count * width));
  if (is_verbatim) {
    REAXIS_RETURN_IF_ERROR(
        context.stores.Read(window.store, window.offset + first * width, buffer.bytes));
    return buffer.Share();
  }
  Box box = Box::Whole(view.extents);
  for (Index done = 0; done < count; done += ElementCount(box.extents)) {
    RunAt(view.extents, first + done, std::min(box_elements, count - done), box.origin.data(),
          box.extents.data());
    const Destination place{buffer.data() + done * width, DenseStrides(box.extents, width),
                            WriteMode::kCached};
    REAXIS_RETURN_IF_ERROR(CopyPieces(view, box, place, context));
  }
  return buffer.Share();
}

absl::Status RunCopyPass(const Pass& pass, const PassContext& context) {
  RunStores& stores = context.stores;
  const View& view = pass.views[0];
  const StoreId target = pass.targets[0];
  const auto in_memory = [&](StoreId id) {
    return context.plan.stores[id].access == Access::kMemory;
  };
  if (!(in_memory(target) && in_memory(view.pieces[0].leading().store)) && !RunsKernels(pass)) {
    return HandOver(pass, context);
  }

  const Index width = ElementSize(view.dtype);
  const bool interleaves = InterleavingOrder(view).has_value();
  TileWriter tiles(pass, stores);
  Index written = 0;
  const auto copy = [&](const Box& box) -> absl::Status {
    const Index size = ElementCount(box.extents) * width;
    const auto fill = [&](const Destination& place) {
      return CopyBox(view, box, interleaves, place, context);
    };
    if (pass.tiled) {
      REAXIS_ASSIGN_OR_RETURN(Buffer tile, stores.Allocate(size));
      REAXIS_RETURN_IF_ERROR(
          fill({tile.data(), DenseStrides(box.extents, width), WriteModeFor(size)}));
      REAXIS_RETURN_IF_ERROR(tiles.Append(std::move(tile)));
    } else {
      REAXIS_RETURN_IF_ERROR(stores.FillBox(target, {view.dtype, view.extents}, box, fill));
    }
    written += size;
    context.progress(static_cast<double>(written) / context.plan.stores[target].size);
    return absl::OkStatus();
  };
  const BoxGrid parts(Box::Whole(view.extents), PartOf(pass), pass.box_order);
  for (Index part = 0; part < parts.size(); ++part) {
    const BoxGrid boxes(parts[part], pass.box, pass.box_order);
    for (Index number = 0; number < boxes.size(); ++number) {
      REAXIS_RETURN_IF_ERROR(copy(boxes[number]));
    }
  }
  return tiles.Wait();
}

}  // namespace reaxis
