// Strided copies: every permutation, slice, flip and repetition, by byte width and never by dtype.
//
// A copy is cut into tiles, and a tile into patches. Both are a range on each loop of the copy.
//
//   A patch lies in L1. It takes about a cache line from each run of the source that it touches,
//   and gives a few lines to each run of the destination. One or two moves (move.h) rearrange it.
//
//   A tile lies in L2. It extends a patch along the source until the runs there are long enough
//   for memory to serve them well. The next tile is prefetched while this one is rearranged.
//
// Tiles follow each other in the destination's order, so each goes on where the runs of the last
// one ended. A copy that streams rearranges each patch into a buffer, and writes whole cache lines
// from there. Each line of either side is then touched once, and the destination is never read.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "core/kernels/copy/move.h"
#include "core/tensor/buffer.h"
#include "core/tensor/loops.h"

namespace reaxis {

enum class WriteMode {
  kCached,     // For a destination that is small, or about to be read.
  kStreaming,  // Past the cache.
};

// A plan depends only on extents and strides, so it serves any number of copies that differ in
// their two pointers. Callers need only `tasks`.
struct CopyPlan {
  // A loop that takes more than one patch. Where patches do not divide it, the last one starts
  // early and overlaps the one before, so that all have one shape.
  struct CutLoop {
    Loop loop;
    Index patch;  // The extent of a patch.
    Index tile;   // The extent of a tile, but for the last, which takes the rest.
    Index tiles;
    Index place_step;  // How far one patch along this loop moves its place (see RunStreamer).
  };

  static constexpr Index kLargestPatchBytes = 20 << 10;
  // How many runs of the destination a tile can continue without writing partial lines.
  static constexpr Index kMostOpenRuns = 2048;

  // They may run in any order and on any threads, and no two write the same byte.
  Index tasks = 1;
  WriteMode mode = WriteMode::kCached;

  // A copy that only moves long runs has no patches. These loops walk the runs in the source's
  // order, and a task is `pieces_per_task` pieces of at most `piece_bytes` each.
  struct LongRuns {
    LoopNest nest;
    Index piece_bytes;
    Index pieces_per_task;
    Index pieces;
  };
  std::optional<LongRuns> long_runs;

  // The rest is for all other copies, whose tasks are tiles.
  absl::InlinedVector<CutLoop, 4> cut_loops;  // In the destination's order, the outermost first.
  Indices tile_order;                         // Those that a tile may cut, in the source's order.
  Index patches_per_tile = 1;
  std::optional<Move> to_scratch;  // Where one move would be slow, this one comes first.
  Move move;

  // When streaming, `move` fills a buffer with runs that lie `run_pitch` apart. They go to these
  // offsets of the destination.
  std::vector<Index> run_offsets;
  Index run_bytes = 0;
  Index run_pitch = 0;
  Index places = 1;            // How many patches of a tile write runs of their own.
  bool runs_continue = false;  // Whether the innermost cut loop extends them.

  // An offset in each cache line, where that is worth prefetching.
  std::vector<Index> source_lines;       // Of a tile.
  std::vector<Index> destination_lines;  // Of a tile that is not streamed.
  std::vector<Index> patch_lines;        // Of the source of a patch that is streamed.
};

// The more bytes all `uses` of the plan will move, the longer this looks for a good one: from a
// fraction of a microsecond to some dozens.
CopyPlan PlanCopy(const LoopNest& nest, WriteMode mode, Index uses = 1);

// Runs tasks [first, end), and allocates nothing. The two sides do not overlap.
void RunCopy(const CopyPlan& plan, const std::byte* source, std::byte* destination, Index first,
             Index end);

inline void RunCopy(const CopyPlan& plan, const std::byte* source, std::byte* destination) {
  RunCopy(plan, source, destination, 0, plan.tasks);
}

// Copies one run past the cache.
void StreamBytes(const std::byte* from, std::byte* to, Index size);

// Starts fetching `size` bytes from `offset` past `start`, which need not be valid memory.
void PrefetchBytes(const std::byte* start, Index offset, Index size);

// Other threads may not see what this one has streamed until it calls this.
void FenceStreamedWrites();

}  // namespace reaxis
