// Walks the tiles of a copy and their patches, and runs the kernels on each.
#if defined(REAXIS_KERNELS_COPY_TILES_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef REAXIS_KERNELS_COPY_TILES_INL_H_
#undef REAXIS_KERNELS_COPY_TILES_INL_H_
#else
#define REAXIS_KERNELS_COPY_TILES_INL_H_
#endif

#include <algorithm>
#include <cstddef>
#include <span>
#include <utility>

#include "core/kernels/copy/elements-inl.h"
#include "core/kernels/copy/shuffles-inl.h"
#include "core/kernels/copy/streamer-inl.h"
#include "core/kernels/copy/transposes-inl.h"
#include "core/kernels/copy/triples-inl.h"

HWY_BEFORE_NAMESPACE();
namespace reaxis::HWY_NAMESPACE {

// Runs a move, and on the way prefetches the lines at those offsets from `upcoming`.
using MoveKernel = void (*)(const Move&, const std::byte* source, std::byte* destination,
                            const std::byte* upcoming, std::span<const Index> lines);

template <Index kWidth>
MoveKernel KernelOfWidth(Move::Kind kind) {
  using Kind = Move::Kind;
  if constexpr (kWidth < kShuffleBytes) {
    if (kind == Kind::kDeinterleave) return &Deinterleave<kWidth>;
    if (kind == Kind::kInterleave) return &Interleave<kWidth>;
    if (kind == Kind::kSplitTriples) return &Triples<kWidth>::Split;
    if (kind == Kind::kJoinTriples) return &Triples<kWidth>::Join;
  }
  if constexpr (kParts<AllParts> > 1) {
    if (kind == Kind::kSquares) return &TransposeMatrix<Square, kWidth, AllParts>;
    if (kind == Kind::kTall) return &TransposeMatrix<Tall, kWidth, TwoParts>;
    if (kind == Kind::kWide) return &TransposeMatrix<Wide, kWidth, TwoParts>;
  }
  return &TransposeMatrix<Tall, kWidth, OnePart>;
}

inline MoveKernel KernelFor(const Move& move) {
  if (move.kind == Move::Kind::kElements) return MoveElementsFor(move.width);
  if (move.kind == Move::Kind::kShuffle) return &Shuffle;
  if (move.kind == Move::Kind::kPixels) return &TransposeMatrix<Pixels, 3, TwoParts>;
  const Index width = move.group * move.width;
  if (width == 1) return KernelOfWidth<1>(move.kind);
  if (width == 2) return KernelOfWidth<2>(move.kind);
  if (width == 4) return KernelOfWidth<4>(move.kind);
  return width == 8 ? KernelOfWidth<8>(move.kind) : KernelOfWidth<16>(move.kind);
}

// The lines of one side of the next tile that no patch has asked for yet.
class UpcomingLines {
 public:
  UpcomingLines(std::span<const Index> lines, Index patches)
      : lines_(lines), share_(CeilDiv(std::ssize(lines), patches)), taken_(lines.size()) {}

  const std::byte* start() const { return start_; }

  void Aim(const std::byte* start) {
    start_ = start;
    taken_ = 0;
  }

  HWY_INLINE std::span<const Index> TakeShare() {
    const std::size_t count = std::min(share_, lines_.size() - taken_);
    return lines_.subspan(std::exchange(taken_, taken_ + count), count);
  }

  HWY_INLINE void Finish() {
    L2Prefetcher(start_, lines_.subspan(std::exchange(taken_, lines_.size()))).Finish();
  }

 private:
  const std::span<const Index> lines_;
  const std::size_t share_;
  std::size_t taken_;
  const std::byte* start_ = nullptr;
};

class TileWalker {
 public:
  // `streamer` is null unless the plan streams.
  TileWalker(const CopyPlan& plan, RunStreamer* streamer)
      : plan_(plan),
        streamer_(streamer),
        to_scratch_(plan.to_scratch ? KernelFor(*plan.to_scratch) : nullptr),
        move_(KernelFor(plan.move)),
        source_lines_(plan.source_lines, plan.patches_per_tile),
        destination_lines_(plan.destination_lines, plan.patches_per_tile) {}

  void Run(const std::byte* source, std::byte* destination, Index first, Index end) {
    Index rest = first;
    for (std::size_t number = plan_.cut_loops.size(); number-- > 0;) {
      const Index tiles = plan_.cut_loops[number].tiles;
      next_tile_[number] = rest == 0 ? 0 : rest % tiles;
      if (rest != 0) rest /= tiles;
    }
    for (Index task = first; task < end; ++task) {
      std::copy_n(next_tile_, plan_.cut_loops.size(), tile_);
      const Move::Offsets start = Start(tile_, false);
      if (task + 1 < end) {
        Advance();
        const Move::Offsets next = Start(next_tile_, true);
        source_lines_.Aim(source + next.source);
        destination_lines_.Aim(destination + next.destination);
      }
      CopyPatches(plan_.tile_order.size(), source + start.source, destination + start.destination,
                  0, 0);
      // The last patch has no other to wait for.
      if (task + 1 == end) CopyPatch(source_, nullptr, 0, 0);
      source_lines_.Finish();
      destination_lines_.Finish();
    }
  }

 private:
  void Advance() {
    for (std::size_t number = plan_.cut_loops.size(); number-- > 0; next_tile_[number] = 0) {
      if (++next_tile_[number] < plan_.cut_loops[number].tiles) return;
    }
  }

  // Where a tile starts. With `whole`, one that is short starts early enough to have the full size.
  Move::Offsets Start(const Index* tile, bool whole) const {
    Move::Offsets start{};
    for (const CopyPlan::CutLoop& cut : plan_.cut_loops) {
      Index position = *tile++ * cut.tile;
      if (whole) position = std::max<Index>(std::min(position, cut.loop.extent - cut.tile), 0);
      start.source += position * cut.loop.source_stride;
      start.destination += position * cut.loop.destination_stride;
    }
    return start;
  }

  // Walks the innermost `depth` loops of the tile. An earlier patch has written the first
  // `written` bytes of each run.
  void CopyPatches(std::size_t depth, const std::byte* source, std::byte* destination, Index place,
                   Index written) {
    if (depth == 0) return CopyPatch(source, destination, place, written);
    const Index number = plan_.tile_order[depth - 1];
    const CopyPlan::CutLoop& cut = plan_.cut_loops[number];
    const Index left = cut.loop.extent - tile_[number] * cut.tile;
    const Index extent = tile_[number] + 1 == cut.tiles ? left : cut.tile;
    const bool continues = plan_.runs_continue && number + 1 == std::ssize(plan_.cut_loops);
    for (Index wanted = 0; wanted < extent; wanted += cut.patch, place += cut.place_step) {
      const Index position = std::min(wanted, left - cut.patch);
      if (continues) written = (wanted - position) * cut.loop.destination_stride;
      const std::byte* const from = source + position * cut.loop.source_stride;
      std::byte* const to = destination + position * cut.loop.destination_stride;
      if (depth == 1) {
        CopyPatch(from, to, place, written);
      } else {
        CopyPatches(depth - 1, from, to, place, written);
      }
    }
  }

  // Each patch waits until the next is known, since its first move fetches that one into L1.
  HWY_NOINLINE void CopyPatch(const std::byte* next_source, std::byte* next_destination,
                              Index next_place, Index next_written) {
    const std::byte* source = std::exchange(source_, next_source);
    std::byte* const destination = std::exchange(destination_, next_destination);
    const Index place = std::exchange(place_, next_place);
    const Index written = std::exchange(written_, next_written);
    if (source == nullptr) return;
    const std::byte* const next_tile = source_lines_.start();
    std::span<const Index> lines = source_lines_.TakeShare();
    const auto take_half = [&] {
      const std::size_t half = lines.size() / 2;
      return std::exchange(lines, lines.subspan(half)).first(half);
    };
    if (streamer_ == nullptr) {
      if (to_scratch_ != nullptr) {
        to_scratch_(*plan_.to_scratch, source, scratch_, next_tile, take_half());
        source = scratch_;
      }
      L2Prefetcher(destination_lines_.start(), destination_lines_.TakeShare()).Finish();
      return move_(plan_.move, source, destination, next_tile, lines);
    }
    std::byte* const runs = buffer_ + kCacheLine;
    if (to_scratch_ != nullptr) {
      to_scratch_(*plan_.to_scratch, source, scratch_, next_source, plan_.patch_lines);
      move_(plan_.move, scratch_, runs, next_tile, take_half());
    } else {
      move_(plan_.move, source, runs, next_source, plan_.patch_lines);
    }
    L2Prefetcher prefetcher(next_tile, lines);
    streamer_->Write(place, runs + written, destination + written, plan_.run_bytes - written,
                     prefetcher);
    prefetcher.Finish();
  }

  const CopyPlan& plan_;
  RunStreamer* const streamer_;
  const MoveKernel to_scratch_;
  const MoveKernel move_;
  UpcomingLines source_lines_;
  UpcomingLines destination_lines_;
  // The patch that waits.
  const std::byte* source_ = nullptr;
  std::byte* destination_ = nullptr;
  Index place_ = 0;
  Index written_ = 0;
  // A tile's number along each cut loop. Every loop at least doubles the size of a copy.
  Index tile_[64];
  Index next_tile_[64];
  alignas(kCacheLine) std::byte buffer_[kCacheLine + CopyPlan::kLargestPatchBytes + kCacheLine];
  alignas(kCacheLine) std::byte scratch_[CopyPlan::kLargestPatchBytes];
};

}  // namespace reaxis::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
