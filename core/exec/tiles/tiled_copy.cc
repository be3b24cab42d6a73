#include "core/exec/tiles/tiled_copy.h"

#include <algorithm>
#include <utility>

#include "core/exec/tiles/stage_runner.h"

namespace reaxis {
namespace {

// The buffer in which a tile is transposed. One that is filled from memory stays small, so that
// reading, transposing and writing overlap. One that is filled by the program gives long runs.
constexpr Index kGatheredBytes = 64 << 10;
constexpr Index kScatteredBytes = 192 << 10;

Indices ProgramOrder(const LoadedPiece& source) {
  const Indices& strides = source.leading().strides;
  const bool narrows = ElementSize(source.dtype()) < ElementSize(source.leading().dtype);
  const bool repeats = std::ranges::count(strides, 0) > 0;
  return narrows && !repeats ? AxesByStride(strides) : AllAxes(Rank(strides));
}

// One side of a copy, and how far a tile reaches along its innermost axes.
class Side {
 public:
  Side(const Indices& strides, Index width)
      : strides_(strides), order_(AxesByStride(strides)), width_(width) {}

  // The bytes of a run, and the axis that makes it longer, or -1.
  std::pair<Index, DimensionIndex> Run(const Shape& tile, const Shape& extents) const {
    Index bytes = width_;
    for (auto axis = order_.rbegin(); axis != order_.rend(); ++axis) {
      if (strides_[*axis] == 0) continue;
      bytes *= tile[*axis];
      if (tile[*axis] < extents[*axis]) return {bytes, *axis};
    }
    return {kMaxIndex, -1};
  }

 private:
  const Indices& strides_;
  const Indices order_;
  const Index width_;
};

// Doubles the tile along whichever side has the shorter runs.
Shape ChooseTile(const LoadedPiece& source, const Shape& extents, const Destination& destination) {
  const Side read(source.leading().strides, ElementSize(source.leading().dtype));
  const Side written(destination.strides, ElementSize(source.dtype()));
  const bool gathers = !std::ranges::is_sorted(AxesByStride(source.leading().strides));
  // Every operand may need a buffer too.
  Index width = gathers ? 0 : ElementSize(source.dtype());
  for (const LoadedWindow& window : source.windows) {
    const bool is_leading = &window == &source.leading();
    const bool is_dense = std::ranges::count(window.strides, 0) == 0;
    if (is_leading ? gathers : is_dense) width += ElementSize(window.dtype);
  }
  const Index budget = gathers ? kGatheredBytes : kScatteredBytes;
  Shape tile(extents.size(), 1);
  while (tile != extents) {
    const auto [read_run, read_axis] = read.Run(tile, extents);
    const auto [written_run, written_axis] = written.Run(tile, extents);
    // The side that the program runs along gets the longer runs.
    const bool reads_more = gathers ? read_run < written_run / 2 : read_run / 8 < written_run;
    const DimensionIndex axis =
        (reads_more && read_axis >= 0) || written_axis < 0 ? read_axis : written_axis;
    // A short rest is taken along, and makes no tile of its own.
    const Index wanted = extents[axis] < 3 * tile[axis] ? extents[axis] : 2 * tile[axis];
    if (ElementCount(tile) / tile[axis] * wanted * width > budget) break;
    tile[axis] = wanted;
  }
  return tile;
}

BoxGrid Arrange(TiledCopy& copy, const Shape& given_extents) {
  const Shape extents = Pick(given_extents, copy.order);
  copy.source.PickAxes(copy.order);
  copy.destination.strides = Pick(copy.destination.strides, copy.order);
  return {Box::Whole(extents), ChooseTile(copy.source, extents, copy.destination),
          AxesByStride(copy.source.leading().strides)};
}

class CopyStage : public StageRunner {
 public:
  explicit CopyStage(const StageTile& tile)
      : copy_(tile.sources[0], tile.extents, tile.destinations[0]), reader_(copy_.source) {
    for (Index part = 0; part < copy_.tiles.size(); ++part) parts_.push_back(copy_.tiles[part]);
  }

  void Run(const StageTile& tile) override {
    copy_.source.PointAt(tile.sources[0]);
    copy_.destination.data = tile.destinations[0].data;
    for (const Box& part : parts_) {
      Indices ahead = part.origin;
      for (DimensionIndex axis = 0; axis < Rank(ahead); ++axis) {
        ahead[axis] += tile.ahead[copy_.order[axis]];
      }
      reader_.Write(part, copy_.destination, ahead);
    }
  }

 private:
  TiledCopy copy_;
  TileReader reader_;
  std::vector<Box> parts_;
};

}  // namespace

std::unique_ptr<StageRunner> MakeCopyStage(const StageTile& tile) {
  return std::make_unique<CopyStage>(tile);
}

TiledCopy::TiledCopy(LoadedPiece source, const Shape& extents, Destination destination)
    : source(std::move(source)),
      destination(std::move(destination)),
      order(ProgramOrder(this->source)),
      tiles(Arrange(*this, extents)) {}

}  // namespace reaxis
