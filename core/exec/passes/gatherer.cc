#include "core/exec/passes/gatherer.h"

#include <algorithm>
#include <array>
#include <utility>

#include "core/base/status.h"
#include "core/exec/passes/cell_reader.h"
#include "core/exec/tiles/copier.h"
#include "core/exec/tiles/scratch.h"
#include "core/kernels/element/converter.h"
#include "core/kernels/gather/gather.h"
#include "core/plan/boxes/boxes.h"
#include "core/plan/boxes/gather.h"
#include "core/tensor/dtype.h"

namespace reaxis {
namespace {

// The offsets of a tile stay in L1.
constexpr Index kTileCells = 2048;
// Prefetching starts anew in each tile, which hardly shows in one of this size.
constexpr Index kTileBytes = 256 << 10;

// Works out where the cells of one tile after another lie. Belongs to one thread.
class CellLocator {
 public:
  // `strides` are those of the source, with the index's last.
  CellLocator(const Pass& pass, const LoadedWindow& indices, const Indices& strides)
      : pass_(pass), indices_(indices), strides_(strides), widen_(indices.dtype, DType::kInt64) {}

  // The offsets count from where the tile's first element would be with an index of 0.
  std::span<const Index> Locate(const Box& tile) {
    const std::byte* const first = indices_.At(tile.origin);
    if (tile.extents != extents_) {
      ListCorners(tile.extents);
    } else if (first == first_index_) {
      return offsets_;
    }
    first_index_ = first;
    const Index count = std::ssize(offsets_);
    const Index width = ElementSize(indices_.dtype);
    auto* const wide = reinterpret_cast<std::byte*>(offsets_.data());
    std::byte* const dense = width == sizeof(Index) ? wide : narrow_memory_.Room(count * width);
    copier_.Gather(cells_, width, first, indices_.strides, dense);
    if (dense != wide) widen_(dense, wide, count);
    IndicesToOffsets(offsets_, corners_, pass_.gather().extent, strides_.back());
    return offsets_;
  }

 private:
  void ListCorners(const Shape& extents) {
    cells_ = extents_ = extents;
    cells_.back() /= CellBytes(pass_, extents) / ElementSize(pass_.views[0].dtype);
    const Index count = ElementCount(cells_);
    offsets_ = {offset_memory_.Room<Index>(count), static_cast<std::size_t>(count)};
    corners_ = corner_memory_.Room<Index>(count);
    corners_[0] = 0;
    Index listed = 1;
    for (DimensionIndex axis = Rank(cells_) - 1; axis >= 0; listed *= cells_[axis--]) {
      for (Index cell = listed; cell < listed * cells_[axis]; ++cell) {
        corners_[cell] = corners_[cell - listed] + strides_[axis];
      }
    }
  }

  const Pass& pass_;
  const LoadedWindow& indices_;
  const Indices& strides_;
  const Converter widen_;
  TileCopier copier_;
  Scratch narrow_memory_;
  Scratch offset_memory_;
  Scratch corner_memory_;

  // Of the last tile.
  Shape extents_;
  Shape cells_;
  Index* corners_ = nullptr;  // The offsets for indices of 0.
  std::span<Index> offsets_;
  const std::byte* first_index_ = nullptr;
};

}  // namespace

Gatherer::Gatherer(const Pass& pass, RunStores& stores, TaskRunner& runner)
    : pass_(pass), width_(ElementSize(pass.views[0].dtype)), stores_(stores), runner_(runner) {}

absl::Status Gatherer::Read(Index offset, std::span<std::byte> into, WriteMode mode) {
  Box box = Box::Whole(pass_.extents());
  while (!into.empty()) {
    REAXIS_RETURN_IF_ERROR(runner_.Check());
    const Index skipped = offset % width_;
    const Index whole = skipped > 0 ? 0 : std::ssize(into) / width_;
    const Index most = std::clamp<Index>(whole, 1, ElementCount(pass_.box));
    Index size = width_ * RunAt(pass_.extents(), offset / width_, most, box.origin.data(),
                                box.extents.data());
    if (whole > 0) {
      REAXIS_RETURN_IF_ERROR(GatherBox(box, into.data(), mode));
    } else {
      // One part of a complex number can be read without the other.
      std::array<std::byte, kLargestElement> element{};
      REAXIS_RETURN_IF_ERROR(GatherBox(box, element.data(), WriteMode::kCached));
      size = std::min(width_ - skipped, std::ssize(into));
      std::copy_n(element.begin() + skipped, size, into.begin());
    }
    offset += size;
    into = into.subspan(size);
  }
  return absl::OkStatus();
}

absl::Status Gatherer::GatherBox(const Box& box, std::byte* target, WriteMode mode) {
  REAXIS_ASSIGN_OR_RETURN(
      const LoadedWindow indices,
      stores_.LoadWindow(pass_.views[1].pieces[0].leading(), box.origin, box.extents));
  if (pass_.gather().reading == GatherPlan::Reading::kCells) {
    return GatherFromCells(box, indices, target);
  }
  REAXIS_ASSIGN_OR_RETURN(const LoadedWindow source, LoadSlab(box));
  const Index cell = CellBytes(pass_, box.extents);
  const Index tile_bytes = cell > kTileBytes / kTileCells ? kTileBytes : cell * kTileCells;
  const BoxGrid tiles(Box::Whole(box.extents), FirstRun(box.extents, tile_bytes / width_));
  const Indices target_strides = DenseStrides(box.extents, width_);
  const Index bytes = ElementCount(box.extents) * width_;
  // A narrow cell takes as long as moving several bytes more does.
  const Index work = SaturatingMultiply(bytes / cell, 2 * cell + 8);
  return runner_.Share(tiles.size(), work, [&](TaskQueue& queue) {
    CellLocator locator(pass_, indices, source.strides);
    queue.ForEach([&](Index number) {
      const Box tile = tiles[number];
      GatherCells(source.At(tile.origin), locator.Locate(tile), CellBytes(pass_, tile.extents),
                  target + Dot(tile.origin, target_strides), mode);
    });
  });
}

absl::StatusOr<LoadedWindow> Gatherer::LoadSlab(const Box& box) {
  const Slab slab(pass_, box);
  const std::optional<Box> shared = slab_ ? Intersect(slab_box_, slab.box) : std::nullopt;
  if (!shared || shared->extents != slab.box.extents) {
    slab_.reset();
    REAXIS_ASSIGN_OR_RETURN(slab_,
                            stores_.LoadWindow(slab.window, slab.box.origin, slab.box.extents));
    slab_box_ = slab.box;
  }
  LoadedWindow source = *slab_;
  source.data += Dot(box.origin, source.strides) - Dot(slab_box_.origin, source.strides);
  return source;
}

absl::Status Gatherer::GatherFromCells(const Box& box, const LoadedWindow& indices,
                                       std::byte* target) {
  const Window source = Slab(pass_, box).window;
  const Index width = CellBytes(pass_, box.extents);
  const Index count = ElementCount(box.extents) * width_ / width;
  REAXIS_ASSIGN_OR_RETURN(const Buffer list, stores_.Allocate(count * Index{sizeof(Cell)}));
  REAXIS_ASSIGN_OR_RETURN(const Buffer buffer,
                          stores_.Allocate(CellBufferBytes(pass_, box.extents)));
  const std::span cells(reinterpret_cast<Cell*>(list.data()), count);

  CellLocator locator(pass_, indices, source.strides);
  const BoxGrid tiles(Box::Whole(box.extents),
                      FirstRun(box.extents, std::min(count, kTileCells) * (width / width_)));
  for (Index number = 0, listed = 0; number < tiles.size(); ++number) {
    REAXIS_RETURN_IF_ERROR(runner_.Check());
    const Box tile = tiles[number];
    const Index corner =
        source.offset + Dot(box.origin, source.strides) + Dot(tile.origin, source.strides);
    for (const Index offset : locator.Locate(tile)) {
      cells[listed] = {corner + offset, listed * width};
      ++listed;
    }
  }
  return CellReader{stores_, source.store, width, buffer.bytes, target}.Read(cells);
}

}  // namespace reaxis
