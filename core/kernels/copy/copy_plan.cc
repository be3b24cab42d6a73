// Plans a copy from its loops alone: its patches, then its tiles and what they prefetch.
#include <algorithm>
#include <cstdlib>
#include <utility>

#include "core/kernels/copy/copy.h"
#include "core/kernels/copy/patch.h"

namespace reaxis {
namespace {

// From here on, the two partial lines at the ends of a run no longer matter.
constexpr Index kShortestLongRun = 1024;
// Shorter runs of the destination are mostly partial lines, which cannot be streamed.
constexpr Index kShortestStreamedRun = 128;
// Enough work to hide the bookkeeping of a task, and to prefetch the next one in time.
constexpr Index kTaskBytes = 64 << 10;
// Two tiles of this size fit in L2.
constexpr Index kLargestTileBytes = 256 << 10;
// Shorter runs of the source waste what memory fetches together.
constexpr Index kSourceRunBytes = 1024;
// Up to this size a copy prefetches nothing, and is one task unless it streams.
constexpr Index kLargestCopyInL2 = 256 << 10;

CopyPlan PlanLongRuns(LoopNest nest, WriteMode mode, Index bytes) {
  // Loops that repeat the source go innermost, so that it is read again while it is in cache.
  std::ranges::sort(nest.loops, std::greater(), [](const Loop& loop) {
    return std::pair(std::abs(loop.source_stride), loop.destination_stride);
  });
  const Index piece_bytes = nest.width < 2 * kTaskBytes ? nest.width : kTaskBytes;
  const Index pieces = bytes / nest.width * CeilDiv(nest.width, piece_bytes);
  const Index pieces_per_task = CeilDiv(kTaskBytes, piece_bytes);
  return {.tasks = CeilDiv(pieces, pieces_per_task),
          .mode = mode,
          .long_runs = CopyPlan::LongRuns{std::move(nest), piece_bytes, pieces_per_task, pieces}};
}

Index LongestDestinationRun(const LoopNest& nest) {
  Index run = nest.width;
  for (auto loop = nest.loops.rbegin(); loop != nest.loops.rend(); ++loop) {
    if (loop->destination_stride == run) run *= loop->extent;
  }
  return run;
}

// Extends a patch in the source's order, by whole patches, and returns the extents of that tile.
// Along `continuing` the runs of the destination grow longer, and along other loops more numerous.
Indices GrowTile(const Patch& patch, const Indices& order, Index runs, int continuing) {
  Indices tile = patch.extents;
  Index bytes = ElementCount(tile) * patch.nest.width;
  Index source_run = patch.nest.width;
  for (const Index number : order) {
    const Loop& loop = patch.nest.loops[number];
    const Index patches = CeilDiv(loop.extent, tile[number]);
    if (loop.source_stride != 0) source_run *= tile[number];
    Index wanted = std::max(CeilDiv(kSourceRunBytes, source_run), CeilDiv(kTaskBytes, bytes));
    if (wanted > 1) wanted = CeilDiv(patches, std::max<Index>(patches / wanted, 1));
    wanted = std::min(wanted, kLargestTileBytes / bytes);
    if (number != continuing) wanted = std::min(wanted, CopyPlan::kMostOpenRuns / runs);
    // Tiles of equal size leave no short one at the end.
    const Index taken = CeilDiv(patches, CeilDiv(patches, std::max<Index>(wanted, 1)));
    tile[number] *= taken;
    bytes *= taken;
    if (loop.source_stride != 0) source_run *= taken;
    if (number != continuing) runs *= taken;
    if (taken < patches) break;
  }
  return tile;
}

RunPattern RunsOf(const LoopNest& nest, const Indices& part, Index Loop::* side) {
  Indices extents;
  Indices strides;
  for (std::size_t number = 0; number < part.size(); ++number) {
    extents.push_back(std::min(part[number], nest.loops[number].extent));
    strides.push_back(nest.loops[number].*side);
  }
  return FindRuns(extents, strides, nest.width, kCacheLine);
}

// Lists an offset in each cache line of the runs, in the order in which they are stored. A run may
// start within a line. Without `with_starts`, that line is left to the run before.
std::vector<Index> ListLines(const RunPattern& runs, bool with_starts) {
  const Index lines_per_run = CeilDiv(runs.run_bytes, kCacheLine);
  // A sparse tile would push itself out of L2.
  if (runs.buffer_bytes / runs.run_bytes * lines_per_run > 2 * kLargestTileBytes / kCacheLine) {
    return {};
  }
  std::vector<Index> lines;
  for (const Index start : ListOffsets(runs.loops, &Loop::source_stride, runs.file_start)) {
    if (with_starts) lines.push_back(start);
    const Index last = start + runs.run_bytes - 1;
    for (Index line = lines_per_run; line-- > 0;) {
      lines.push_back(std::max(last - line * kCacheLine, start));
    }
  }
  return lines;
}

void CutIntoTiles(CopyPlan& plan, const Patch& patch, const Indices& tile, int continuing) {
  Loops loops;
  for (int number = 0; number < std::ssize(tile); ++number) {
    const Loop& loop = patch.nest.loops[number];
    const Index extent = patch.extents[number];
    if (extent == loop.extent) continue;
    CopyPlan::CutLoop cut{loop, extent, tile[number], CeilDiv(loop.extent, tile[number]), 0};
    if (number != continuing) {
      // Two patches that overlap write some bytes twice, so they must be in one task.
      cut.tiles = CeilDiv(loop.extent - extent + 1, cut.tile);
      const Index last_tile = loop.extent - (cut.tiles - 1) * cut.tile;
      cut.place_step = plan.places;
      plan.places *= CeilDiv(std::max(cut.tile, last_tile), extent);
    }
    plan.tasks *= cut.tiles;
    plan.patches_per_tile *= CeilDiv(std::min(cut.tile, loop.extent), extent);
    plan.cut_loops.push_back(cut);
    loops.push_back(loop);
  }
  for (const Index number : SourceOrder(loops)) {
    const CopyPlan::CutLoop& cut = plan.cut_loops[number];
    if (cut.tile > cut.patch || cut.loop.extent % cut.patch != 0) plan.tile_order.push_back(number);
  }
}

}  // namespace

CopyPlan PlanCopy(const LoopNest& nest, WriteMode mode, Index uses) {
  Index bytes = nest.width;
  for (const Loop& loop : nest.loops) bytes *= loop.extent;
  if (nest.loops.empty() || nest.width >= kShortestLongRun) return PlanLongRuns(nest, mode, bytes);
  if (LongestDestinationRun(nest) < kShortestStreamedRun) mode = WriteMode::kCached;

  const Patch patch = ChoosePatch(nest, mode, SaturatingMultiply(bytes, uses));
  const PatchLoops loops = LayOutPatch(patch, mode);
  const Index width = patch.nest.width;
  CopyPlan plan{.mode = mode, .move = MovePlanner(loops.last, width).Plan()};
  if (loops.to_scratch) plan.to_scratch = MovePlanner(*loops.to_scratch, width).Plan();
  int continuing = -1;
  if (mode == WriteMode::kStreaming) {
    plan.run_offsets = ListOffsets(loops.runs.loops, &Loop::destination_stride);
    plan.run_bytes = loops.runs.bytes;
    plan.run_pitch = loops.runs.pitch;
    const int outermost = loops.runs.first_loop;
    plan.runs_continue = outermost < std::ssize(patch.extents) &&
                         patch.extents[outermost] < patch.nest.loops[outermost].extent;
    if (plan.runs_continue) continuing = outermost;
  }

  Indices tile;
  if (mode == WriteMode::kCached && bytes <= kLargestCopyInL2) {
    for (const Loop& loop : patch.nest.loops) tile.push_back(loop.extent);
  } else {
    const Index runs = std::max<Index>(std::ssize(plan.run_offsets), 1);
    tile = GrowTile(patch, SourceOrder(patch.nest.loops), runs, continuing);
  }
  CutIntoTiles(plan, patch, tile, continuing);
  if (bytes <= kLargestCopyInL2) return plan;
  plan.source_lines = ListLines(RunsOf(patch.nest, tile, &Loop::source_stride), true);
  if (mode == WriteMode::kStreaming) {
    plan.patch_lines = ListLines(RunsOf(patch.nest, patch.extents, &Loop::source_stride), false);
  } else if (const RunPattern runs = RunsOf(patch.nest, tile, &Loop::destination_stride);
             runs.run_bytes < kShortestLongRun) {
    // The processor follows longer runs by itself.
    plan.destination_lines = ListLines(runs, true);
  }
  return plan;
}

}  // namespace reaxis
