#include "core/exec/resample_tiles.h"

#include <algorithm>
#include <cstring>

#include "core/kernels/gather/gather.h"
#include "core/kernels/resample.h"
#include "core/plan/boxes.h"
#include "core/tensor/odometer.h"

namespace reaxis {
namespace {

// What a tile reads and writes stays in L2.
constexpr Index kResampledTileBytes = 160 << 10;
// Of one position, so that all the taps of a result stay in L1.
constexpr Index kWantedPositionBytes = 2048;
// This many elements that lie end to end fill the widest vector.
constexpr Index kFullPosition = 16;

// How the tiles of a box go through the kernel.
class TileLayout {
 public:
  explicit TileLayout(const ResampledBox& box)
      : resampling_(box.plan.resampling),
        axis_(box.plan.axis),
        extents_(box.box.extents),
        from_(ElementSize(box.source.dtype())),
        to_(ElementSize(box.plan.dtype)),
        inner_(ElementCount(std::span(extents_).subspan(axis_ + 1))),
        order_(AllAxes(Rank(extents_))) {
    transposes_ = PaysToTranspose();
    if (transposes_) std::ranges::rotate(order_, order_.begin() + axis_);
    const bool is_scattered = inner_ > 1 && box.source.leading().strides.back() != from_;
    gathers_ = transposes_ || !box.source.program.empty() ||
               (is_scattered && TileBytes(Shape(extents_.size(), 1)) <= kResampledTileBytes);
  }

  // Whether a tile is first brought into a buffer, and whether its results then leave from one.
  bool gathers() const { return gathers_; }
  bool transposes() const { return transposes_; }
  // Of the axes in those buffers.
  const Indices& order() const { return order_; }

  Shape ChooseTile() const {
    Shape tile(extents_.size(), 1);
    const auto fits = [&] { return TileBytes(tile) <= kResampledTileBytes; };
    // First as many lines as the kernel or a transposition likes, then their length, then more.
    const Index side_by_side = inner_ >= kFullPosition ? kWantedPositionBytes / from_
                                                       : inner_ * (transposes_ ? 64 / from_ : 4);
    Shape bound = extents_;
    bound[axis_] = 1;
    GrowRun(bound, tile, [&] { return ElementCount(tile) <= side_by_side && fits(); });
    bound = tile;
    bound[axis_] = extents_[axis_];
    GrowRun(bound, tile, fits);
    if (tile[axis_] == extents_[axis_] && !transposes_) GrowRun(extents_, tile, fits);
    if (tile[axis_] == extents_[axis_] && transposes_) DoubleLines(tile);
    // Tiles of one length need one plan for their copies.
    tile[axis_] = CeilDiv(extents_[axis_], CeilDiv(extents_[axis_], tile[axis_]));
    return tile;
  }

  // About as many bytes as could be moved in the time that the box takes.
  Index Work() const {
    return SaturatingAdd(TileBytes(extents_),
                         SaturatingMultiply(ElementCount(extents_), 2 * MostTaps(resampling_)));
  }

 private:
  Index TileBytes(const Shape& tile) const {
    const Index line = LongestReach(resampling_, tile[axis_]) * from_ + tile[axis_] * to_;
    return SaturatingMultiply(ElementCount(tile) / tile[axis_], line);
  }

  // Keeps the lines a whole number of vectors.
  void DoubleLines(Shape& tile) const {
    Index lines = ElementCount(tile);
    for (Index bytes = TileBytes(tile); 2 * bytes <= kResampledTileBytes; bytes *= 2) lines *= 2;
    GrowRun(extents_, tile, [&] { return ElementCount(tile) <= lines; });
  }

  // Compares estimates of the cycles for one position of the result.
  bool PaysToTranspose() const {
    const Index taps = MostTaps(resampling_);
    const Index lines = ElementCount(extents_) / extents_[axis_];
    if (resampling_.method == Resampling::Method::kNearest || inner_ >= kFullPosition ||
        lines < kFullPosition || (taps * from_ + to_) * kFullPosition > kResampledTileBytes / 2) {
      return false;
    }
    const auto sum = static_cast<double>(taps + 2);
    const double moved =
        resampling_.scale() * static_cast<double>(from_) + static_cast<double>(to_);
    const auto narrow_vectors = static_cast<double>(inner_ == 2 ? 2 : CeilDiv(inner_, 4));
    return static_cast<double>(inner_) * (moved / 10 + sum / 12) < 0.7 * sum * narrow_vectors;
  }

  const Resampling& resampling_;
  const DimensionIndex axis_;
  const Shape& extents_;
  const Index from_;  // The widths of the elements.
  const Index to_;
  const Index inner_;
  Indices order_;
  bool transposes_ = false;
  bool gathers_ = false;
};

// Belongs to one thread.
class TileResampler {
 public:
  TileResampler(const ResampledBox& box, const TileLayout& layout)
      : box_(box),
        layout_(layout),
        axis_(layout.transposes() ? 0 : box.plan.axis),
        source_(Picked(box.source, layout.order())),
        target_strides_(Pick(box.destination.strides, layout.order())),
        first_tap_(ReachOf(0, 1).first),
        reader_(source_) {}

  // `given` counts from the corner of the box.
  void Run(const Box& given) {
    const Box tile{Pick(given.origin, layout_.order()), Pick(given.extents, layout_.order())};
    const Index places = MostTaps(box_.plan.resampling);
    ResampledLines lines{.from = source_.dtype(),
                         .to = box_.plan.dtype,
                         .taps = box_.taps.subspan(tile.origin[axis_], tile.extents[axis_]),
                         .weights = box_.weights + tile.origin[axis_] * places,
                         .places = places,
                         .reach = ReachOf(tile.origin[axis_], tile.extents[axis_])};
    Box read = tile;
    read.origin[axis_] = lines.reach.first - first_tap_;
    read.extents[axis_] = lines.reach.count;
    lines.source = layout_.gathers() ? reader_.Read(read) : source_.leading().At(read.origin);
    const Indices source_strides = layout_.gathers()
                                       ? DenseStrides(read.extents, ElementSize(lines.from))
                                       : source_.leading().strides;
    std::byte* const place = box_.destination.data + Dot(tile.origin, target_strides_);
    if (!layout_.transposes()) {
      lines.target = place;
      return RunLines(lines, tile.extents, source_strides, target_strides_);
    }
    const Index width = ElementSize(lines.to);
    lines.target = results_.Room(ElementCount(tile.extents) * width);
    RunLines(lines, tile.extents, source_strides, DenseStrides(tile.extents, width));
    scatterer_.Scatter(tile.extents, width, lines.target, place, target_strides_,
                       box_.destination.mode);
  }

 private:
  static LoadedPiece Picked(LoadedPiece piece, const Indices& order) {
    piece.PickAxes(order);
    return piece;
  }

  Taps ReachOf(Index position, Index count) const {
    const ResamplePlan& plan = box_.plan;
    return Reach(plan.resampling, plan.first + box_.box.origin[plan.axis] + position, count);
  }

  // The other axes make the kernel's width and lines, and what is left of them is a loop here.
  void RunLines(ResampledLines lines, Shape extents, const Indices& source_strides,
                Indices target_strides) {
    const Index from = ElementSize(lines.from);
    const Index to = ElementSize(lines.to);
    lines.source_step = source_strides[axis_];
    lines.target_step = target_strides[axis_];
    extents[axis_] = 1;
    for (Index& stride : target_strides) stride = stride / to * from;
    LoopNest nest = SimplifyLoops(extents, source_strides, target_strides, from);
    for (Loop& loop : nest.loops) loop.destination_stride = loop.destination_stride / from * to;
    lines.width = nest.width / from;
    // The lines are the longest loop, since the kernel takes them four at a time.
    const auto longest = std::ranges::max_element(nest.loops, {}, &Loop::extent);
    if (longest != nest.loops.end()) {
      lines.count = longest->extent;
      lines.source_line_step = longest->source_stride;
      lines.target_line_step = longest->destination_stride;
      nest.loops.erase(longest);
    }
    Odometer odometer(nest.loops, 0);
    for (Index left = ElementCount(extents) / lines.width / lines.count; left > 0; --left) {
      ResampledLines part = lines;
      part.source += odometer.source();
      part.target += odometer.destination();
      const bool copies = box_.plan.resampling.method == Resampling::Method::kNearest;
      copies ? CopyNearest(part) : ResampleLines(part);
      odometer.Advance();
    }
  }

  void CopyNearest(const ResampledLines& lines) {
    const std::span offsets(offsets_.Room<Index>(std::ssize(lines.taps)), lines.taps.size());
    std::ranges::transform(lines.taps, offsets.begin(), [&](const Taps& taps) {
      return (taps.first - lines.reach.first) * lines.source_step;
    });
    const Index cell = lines.width * ElementSize(lines.from);
    for (Index line = 0; line < lines.count; ++line) {
      const std::byte* source = lines.source + line * lines.source_line_step;
      std::byte* target = lines.target + line * lines.target_line_step;
      if (lines.target_step == cell) {
        GatherCells(source, offsets, cell, target, WriteMode::kCached);
        continue;
      }
      for (Index result = 0; result < std::ssize(offsets); ++result) {
        std::memcpy(target + result * lines.target_step, source + offsets[result], cell);
      }
    }
  }

  const ResampledBox& box_;
  const TileLayout& layout_;
  // These three are in the layout's order.
  const DimensionIndex axis_;
  const LoadedPiece source_;
  const Indices target_strides_;
  const Index first_tap_;  // Where the source starts on the whole axis.
  TileReader reader_;
  TileCopier scatterer_;
  Scratch results_;
  Scratch offsets_;
};

}  // namespace

absl::Status ResampleTiles(const ResampledBox& box, TaskRunner& runner) {
  const TileLayout layout(box);
  const BoxGrid tiles(Box::Whole(box.box.extents), layout.ChooseTile());
  return runner.Share(tiles.size(), layout.Work(), [&](TaskQueue& queue) {
    TileResampler resampler(box, layout);
    while (const auto claim = queue.Claim()) {
      for (Index tile = claim->first; tile < claim->end; ++tile) resampler.Run(tiles[tile]);
    }
  });
}

}  // namespace reaxis
