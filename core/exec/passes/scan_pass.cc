// The passes that make running sums along one axis.
#include <algorithm>
#include <optional>

#include "core/base/status.h"
#include "core/exec/passes.h"
#include "core/exec/tiles/tile_reader.h"
#include "core/kernels/element/converter.h"
#include "core/kernels/scan.h"
#include "core/plan/boxes/boxes.h"
#include "core/plan/boxes/scan.h"
#include "core/plan/cost.h"
#include "core/tensor/dtype.h"

namespace reaxis {
namespace {

// Of an element, and of a sum.
constexpr Index kWidth = 8;
// A tile, its sums and their carries then stay in L1 or close to it.
constexpr Index kScanTileElements = 2048;
constexpr Index kMostTileColumns = 512;

// A tile is a few whole matrices, or some rows of some columns of one.
Shape ChooseScanTile(const Shape& extents, DimensionIndex axis) {
  const Shape row(extents.begin() + axis + 1, extents.end());
  const Shape columns = FirstRun(row, kMostTileColumns);
  if (columns == row) return FirstRun(extents, kScanTileElements);
  Shape tile(axis, 1);
  tile.push_back(std::min(kScanTileElements / ElementCount(columns), extents[axis]));
  tile.insert(tile.end(), columns.begin(), columns.end());
  return tile;
}

// One box, as the threads share it. Positions count from its corner.
struct ScanBox {
  Shape extents;
  LoadedPiece source;
  Destination destination;
  bool starts;         // Whether it is the first along the scanned axis.
  std::byte* carried;  // The totals of its columns and then their errors, or null.
};

// Belongs to one thread.
class StripScanner {
 public:
  StripScanner(const ScanPlan& scan, const ScanBox& box)
      : scan_(scan), box_(box), reader_(box.source) {
    if (scan.dtype != box.source.dtype()) rounder_.emplace(box.source.dtype(), scan.dtype);
  }

  // The strip spans the box along the scanned axis, and is taken `rows` at a time.
  void Run(Box strip, Index rows) {
    const DimensionIndex axis = scan_.axis;
    const auto after = [&](const Indices& values) { return std::span(values).subspan(axis + 1); };
    ScanTile tile{.is_float = IsFloat(scan_.dtype),
                  .matrices = ElementCount(std::span(strip.extents).first(axis)),
                  .columns = ElementCount(after(strip.extents)),
                  .sums = sums_.Room(kScanTileElements * kWidth)};
    if (box_.carried != nullptr) {
      const Index column = Dot(after(strip.origin), DenseStrides(after(box_.extents), 1));
      tile.totals = box_.carried + column * kWidth;
      tile.errors = tile.totals + ElementCount(after(box_.extents)) * kWidth;
    } else {
      tile.totals = carried_.Room(2 * kMostTileColumns * kWidth);
      tile.errors = tile.totals + kMostTileColumns * kWidth;
    }
    for (Index& row = strip.origin[axis]; row < box_.extents[axis]; row += rows) {
      tile.rows = strip.extents[axis] = std::min(rows, box_.extents[axis] - row);
      tile.starts = box_.starts && row == 0;
      tile.elements = reader_.Read(strip);
      Scan(tile);
      Write(strip, tile.sums);
    }
  }

 private:
  void Write(const Box& tile, const std::byte* sums) {
    const Index width = ElementSize(scan_.dtype);
    if (rounder_) {
      std::byte* rounded = rounded_.Room(kScanTileElements * width);
      (*rounder_)(sums, rounded, ElementCount(tile.extents));
      sums = rounded;
    }
    const auto& [data, strides, mode] = box_.destination;
    copier_.Scatter(tile.extents, width, sums, data + Dot(tile.origin, strides), strides, mode);
  }

  const ScanPlan& scan_;
  const ScanBox& box_;
  TileReader reader_;
  std::optional<Converter> rounder_;
  TileCopier copier_;
  Scratch sums_;
  Scratch rounded_;
  Scratch carried_;
};

absl::Status ScanStrips(const Pass& pass, const ScanBox& box, TaskRunner& runner) {
  const DimensionIndex axis = pass.scan().axis;
  Shape strip = ChooseScanTile(box.extents, axis);
  const Index rows = std::exchange(strip[axis], box.extents[axis]);
  const BoxGrid strips(Box::Whole(box.extents), strip);
  const Index bytes = WorkInBytes(pass, ElementCount(box.extents));
  return runner.Share(strips.size(), bytes, [&](TaskQueue& queue) {
    StripScanner scanner(pass.scan(), box);
    queue.ForEach([&](Index number) { scanner.Run(strips[number], rows); });
  });
}

}  // namespace

absl::Status RunScanPass(const Pass& pass, const PassContext& context) {
  RunStores& stores = context.stores;
  const TensorSpec whole = {pass.scan().dtype, pass.extents()};
  Buffer carried;
  if (CarriedSums(pass) > 0) {
    REAXIS_ASSIGN_OR_RETURN(carried, stores.Allocate(2 * CarriedSums(pass) * kWidth));
  }
  const BoxGrid boxes(Box::Whole(pass.extents()), pass.box, pass.box_order);
  for (Index number = 0; number < boxes.size(); ++number) {
    const Box place = boxes[number];
    ScanBox box{.extents = place.extents,
                .starts = place.origin[pass.scan().axis] == 0,
                .carried = carried.data()};
    REAXIS_ASSIGN_OR_RETURN(box.source, LoadView(pass.views[0], place, context));
    REAXIS_RETURN_IF_ERROR(
        stores.FillBox(pass.targets[0], whole, place, [&](const Destination& destination) {
          box.destination = destination;
          return ScanStrips(pass, box, context.runner);
        }));
    context.progress(static_cast<double>(number + 1) / boxes.size());
  }
  return absl::OkStatus();
}

}  // namespace reaxis
