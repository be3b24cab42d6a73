#include "core/exec/passes/resample_tiles.h"

#include <algorithm>
#include <cstring>
#include <optional>

#include "core/kernels/gather/gather.h"
#include "core/kernels/resample.h"
#include "core/plan/boxes/boxes.h"
#include "core/tensor/odometer.h"

namespace reaxis {
namespace {

// What a tile reads and writes stays in L2.
constexpr Index kResampledTileBytes = 160 << 10;
// Of one position, so that all the taps of a result stay in L1.
constexpr Index kWantedPositionBytes = 2048;
// This many elements that lie end to end fill the widest vector.
constexpr Index kFullPosition = 16;

DType SourceType(const ResampledBox& box) {
  return box.earlier ? box.earlier->plan.dtype : box.source.dtype();
}

// How the tiles of a box go through the kernel.
class TileLayout {
 public:
  explicit TileLayout(const ResampledBox& box)
      : resampling_(box.plan.resampling),
        axis_(box.plan.axis),
        extents_(box.box.extents),
        from_(ElementSize(SourceType(box))),
        to_(ElementSize(box.plan.dtype)),
        inner_(ElementCount(std::span(extents_).subspan(axis_ + 1))),
        order_(AllAxes(Rank(extents_))) {
    transposes_ = PaysToTranspose();
    if (transposes_) std::ranges::rotate(order_, order_.begin() + axis_);
    if (box.earlier) return;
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
    const Index side_by_side = inner_ >= kFullPosition
                                   ? kWantedPositionBytes / from_
                                   : inner_ * (transposes_ ? 64 / from_ : kResampledLinesAtOnce);
    Shape bound = extents_;
    bound[axis_] = 1;
    GrowRun(bound, tile, [&] { return ElementCount(tile) <= side_by_side && fits(); });
    bound = tile;
    bound[axis_] = extents_[axis_];
    GrowRun(bound, tile, fits);
    if (tile[axis_] == extents_[axis_]) {
      inner_ >= kFullPosition ? GrowRun(extents_, tile, fits) : DoubleLines(tile);
    }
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
    if (from_ == 1 && to_ == 1 && (inner_ == 3 || inner_ == 4)) return false;  // Has its own loop.
    const auto sum = static_cast<double>(taps + 2);
    const double moved =
        resampling_.scale() * static_cast<double>(from_) + static_cast<double>(to_);
    const auto narrow_vectors = static_cast<double>(inner_ == 2 ? 2 : CeilDiv(inner_, 4));
    return static_cast<double>(inner_) * (moved / 10 + sum / 12) < 0.5 * sum * narrow_vectors;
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
  explicit TileResampler(const ResampledBox& box)
      : box_(box),
        layout_(box),
        axis_(layout_.transposes() ? 0 : box.plan.axis),
        first_tap_(ReachOf(0, 1).first) {
    if (box.earlier) {
      earlier_ = std::make_unique<TileResampler>(*box.earlier);
      earlier_tile_ = earlier_->layout_.ChooseTile();
      return;
    }
    source_ = box.source;
    source_.PickAxes(layout_.order());
    if (layout_.gathers()) reader_.emplace(source_);
  }

  // `given` counts from the corner of the box, and `destination` from `corner`.
  void Run(const Box& given, const Destination& destination, const Indices& corner) {
    const Indices& order = layout_.order();
    const Index position = given.origin[box_.plan.axis];
    const Shape extents = Pick(given.extents, order);
    const Index places = MostTaps(box_.plan.resampling);
    ResampledLines lines{.from = SourceType(box_),
                         .to = box_.plan.dtype,
                         .taps = box_.taps.subspan(position, extents[axis_]),
                         .weights = box_.weights + position * places,
                         .places = places,
                         .reach = ReachOf(position, extents[axis_])};
    Box read = given;
    read.origin[box_.plan.axis] = lines.reach.first - first_tap_;
    read.extents[box_.plan.axis] = lines.reach.count;
    const Box picked{Pick(read.origin, order), Pick(read.extents, order)};
    lines.source = earlier_  ? MakeSource(read)
                   : reader_ ? reader_->Read(picked)
                             : source_.leading().At(picked.origin);
    const Indices source_strides = earlier_ || reader_
                                       ? DenseStrides(picked.extents, ElementSize(lines.from))
                                       : source_.leading().strides;
    std::byte* const place = destination.data + Dot(given.origin, destination.strides) -
                             Dot(corner, destination.strides);
    const Indices target_strides = Pick(destination.strides, order);
    if (!layout_.transposes()) {
      lines.target = place;
      return RunLines(lines, extents, source_strides, target_strides);
    }
    const Index width = ElementSize(lines.to);
    lines.target = results_.Room(ElementCount(extents) * width);
    RunLines(lines, extents, source_strides, DenseStrides(extents, width));
    copier_.Scatter(extents, width, lines.target, place, target_strides, destination.mode);
  }

 private:
  // Has the earlier resize make a box of the source, and gives it in the layout's order.
  const std::byte* MakeSource(const Box& read) {
    const Index width = ElementSize(SourceType(box_));
    const Index size = ElementCount(read.extents) * width;
    std::byte* const room = made_.Room(layout_.transposes() ? 2 * size : size);
    const Destination made{room, DenseStrides(read.extents, width), WriteMode::kCached};
    const BoxGrid tiles(read, earlier_tile_);
    for (Index tile = 0; tile < tiles.size(); ++tile) earlier_->Run(tiles[tile], made, read.origin);
    if (!layout_.transposes()) return room;
    copier_.Gather(Pick(read.extents, layout_.order()), width, room,
                   Pick(made.strides, layout_.order()), room + size);
    return room + size;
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
  const TileLayout layout_;
  const DimensionIndex axis_;  // In the layout's order, as is `source_`.
  const Index first_tap_;      // Where the source starts on the whole axis.

  LoadedPiece source_;
  std::optional<TileReader> reader_;

  std::unique_ptr<TileResampler> earlier_;
  Shape earlier_tile_;
  Scratch made_;

  TileCopier copier_;
  Scratch results_;
  Scratch offsets_;
};

}  // namespace

absl::Status ResampleTiles(const ResampledBox& box, const Destination& destination,
                           TaskRunner& runner) {
  const TileLayout layout(box);
  const BoxGrid tiles(Box::Whole(box.box.extents), layout.ChooseTile());
  const Index earlier_work = box.earlier ? TileLayout(*box.earlier).Work() : 0;
  const Indices corner(box.box.extents.size(), 0);
  return runner.Share(
      tiles.size(), SaturatingAdd(layout.Work(), earlier_work), [&](TaskQueue& queue) {
        TileResampler resampler(box);
        queue.ForEach([&](Index tile) { resampler.Run(tiles[tile], destination, corner); });
      });
}

}  // namespace reaxis
