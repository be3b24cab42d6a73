// Chooses the kind of a copy and the size of its tasks, from its loops alone.
#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstdlib>
#include <utility>

#include "core/kernels/copy/copy.h"
#include "core/kernels/copy/shuffles.h"

namespace reaxis {
namespace {

using Kind = CopyPlan::Kind;

// From here on, the two partial lines at the ends of a run no longer matter.
constexpr Index kShortestRun = 1024;
// Enough work to hide the bookkeeping of a task, and little enough to prefetch the next into L2.
constexpr Index kTaskBytes = 32 << 10;
// A matrix with less than this in it costs more to set up than to copy from a table.
constexpr Index kSmallestMatrix = 48;
// Up to here, finding and streaming a band would take longer than transposing it.
constexpr Index kLargestSmallMatrix = 1536;
// An inner loop of fewer elements costs more to start than to run.
constexpr Index kShortestLine = 24;

// What a band reads from each row, and writes to each column, at a time. Halving or doubling either
// costs up to a sixth: shorter runs waste what memory fetches together, and two bands of longer
// ones crowd each other out of L2.
constexpr Index kBandRowBytes = 1024;
constexpr Index kBandColumnBytes = 256;
// What a task writes to each column when its ends are partial lines, which have to be read first.
constexpr Index kUnalignedColumnBytes = 4096;

Index Count(const Loops& loops) {
  Index count = 1;
  for (const Loop& loop : loops) count *= loop.extent;
  return count;
}

Loop Take(Loops& loops, Loops::iterator which) {
  const Loop loop = *which;
  loops.erase(which);
  return loop;
}

// Loops that repeat the source go innermost, so that it is read again while it is in cache.
void SortBySource(Loops& loops) {
  std::sort(loops.begin(), loops.end(), [](const Loop& a, const Loop& b) {
    return std::pair(std::abs(a.source_stride), a.target_stride) >
           std::pair(std::abs(b.source_stride), b.target_stride);
  });
}

// Moves the loop that continues `group` on one side, if there is one, from `loops` to `group`.
bool Extend(Loops& group, Index Loop::* side, Index width, Loops& loops) {
  const auto next = std::ranges::find(loops, Count(group) * width, side);
  if (next == loops.end()) return false;
  group.insert(group.begin(), Take(loops, next));
  return true;
}

// Walks upward every loop that walks the source downward, except the target's innermost.
void FlipDescendingLoops(CopyPlan& plan) {
  for (Loop& loop : plan.outer) {
    if (loop.source_stride >= 0 || &loop == &plan.outer.back()) continue;
    plan.source += loop.source_stride * (loop.extent - 1);
    plan.target += loop.target_stride * (loop.extent - 1);
    loop = {loop.extent, -loop.source_stride, -loop.target_stride};
  }
}

bool ColumnsStartOnLines(const CopyPlan& plan) {
  const auto on_line = [](const Loop& loop) { return loop.target_stride % kCacheLine == 0; };
  return reinterpret_cast<std::uintptr_t>(plan.target) % kCacheLine == 0 &&
         plan.band_rows * plan.width % kCacheLine == 0 &&
         std::ranges::all_of(plan.outer, on_line) && std::ranges::all_of(plan.columns, on_line);
}

// Leaves `group` only its innermost loop.
void KeepInnermost(Loops& group, Loops& outer) {
  outer.insert(outer.end(), group.begin(), group.end() - 1);
  group.erase(group.begin(), group.end() - 1);
}

Kind MatrixKind(const CopyPlan& plan) {
  const Index width = plan.width;
  if (width > kBlockBytes || !std::has_single_bit(static_cast<unsigned>(width))) {
    return Kind::kElements;
  }
  const Index rows = Count(plan.rows);
  const Index columns = Count(plan.columns);
  const auto packs = [&](const Loop& along, Index Loop::* side, Index streams) {
    return IsFewStreams(streams, width) && along.*side == streams * width &&
           along.extent * width >= kCacheLine;
  };
  if (packs(plan.rows.back(), &Loop::source_stride, columns)) return Kind::kDeinterleave;
  if (packs(plan.columns.back(), &Loop::target_stride, rows)) return Kind::kInterleave;
  return std::min(rows, columns) * width >= kBlockBytes ? Kind::kTranspose : Kind::kElements;
}

void CutMatrix(CopyPlan& plan) {
  const Index width = plan.width;
  const Index rows = Count(plan.rows);
  const Index columns = Count(plan.columns);
  plan.is_small = rows * columns * width <= kLargestSmallMatrix && rows <= CopyPlan::kMostBandRows;
  if (plan.is_small) {
    plan.mode = WriteMode::kCached;
    plan.band_rows = rows;
    plan.row_cut = {rows, rows};
    plan.column_cut = {columns, columns};
    return;
  }
  plan.column_cut = {columns, std::clamp<Index>(kBandRowBytes / width, 8, CopyPlan::kMostColumns)};
  // Rows that are not much longer are taken whole, since neighbours often lie end to end.
  if (columns < std::min(2 * plan.column_cut.step, CopyPlan::kMostColumns)) {
    plan.column_cut.step = std::max(columns, plan.column_cut.step);
  }
  // Where rows are short, more of them make up the band.
  const Index row_bytes = std::min(columns, plan.column_cut.step) * width;
  const Index column_bytes = plan.kind == Kind::kDeinterleave
                                 ? (plan.mode == WriteMode::kCached ? kTaskBytes / 4 : 1024)
                             : row_bytes <= 512 ? 2 * kBandColumnBytes
                                                : kBandColumnBytes;
  plan.band_rows = std::max<Index>(std::bit_ceil<std::uint64_t>(CeilDiv(column_bytes, width)),
                                   width > kBlockBytes ? 8 : 1);
  if (plan.kind != Kind::kDeinterleave) {
    plan.band_rows = std::min(plan.band_rows, CopyPlan::kMostBandRows);
  }
  // Short columns that lie end to end are one run, if they are taken whole.
  const bool packed = plan.columns.back().target_stride == rows * width;
  if (packed && rows * width <= 6 * kCacheLine && rows <= CopyPlan::kMostBandRows &&
      !ColumnsStartOnLines(plan)) {
    plan.band_rows = rows;
  }
  if (plan.kind == Kind::kInterleave) plan.band_rows = rows;
  // Scattered columns this short are mostly partial lines.
  if (!packed && rows * width < 2 * kCacheLine) plan.mode = WriteMode::kCached;

  Index bands = std::max<Index>(kTaskBytes / (plan.band_rows * row_bytes), 1);
  plan.columns_start_on_lines = ColumnsStartOnLines(plan);
  if (plan.mode == WriteMode::kStreaming && !plan.columns_start_on_lines) {
    bands = std::max(bands, kUnalignedColumnBytes / (plan.band_rows * width));
  }
  plan.row_cut = {rows, plan.band_rows * bands};
}

bool PlanMatrix(CopyPlan& plan) {
  const Loop& innermost = plan.outer.back();
  if (innermost.source_stride == 0 && innermost.extent >= kShortestLine) return false;
  CopyPlan matrix = plan;
  FlipDescendingLoops(matrix);
  const Index width = plan.width;
  const auto extend_rows = [&] {
    return Extend(matrix.rows, &Loop::target_stride, width, matrix.outer);
  };
  const auto extend_columns = [&] {
    return Extend(matrix.columns, &Loop::source_stride, width, matrix.outer);
  };
  if (!extend_rows() || !extend_columns()) return false;
  // A loop that could continue either side goes to the shorter one. Long runs matter more for
  // reading, which has to wait for them, once the target's are a few lines long.
  const auto rows_first = [&] {
    const Index rows = Count(matrix.rows);
    return rows * (rows * width < 2 * kCacheLine ? 1 : 4) <= Count(matrix.columns);
  };
  while (rows_first() ? extend_rows() || extend_columns() : extend_columns() || extend_rows()) {
  }
  if (Count(matrix.rows) * Count(matrix.columns) < kSmallestMatrix && width < kCacheLine) {
    return false;
  }

  matrix.kind = MatrixKind(matrix);
  if (matrix.kind == Kind::kDeinterleave) KeepInnermost(matrix.rows, matrix.outer);
  if (matrix.kind == Kind::kInterleave) KeepInnermost(matrix.columns, matrix.outer);
  CutMatrix(matrix);
  plan = std::move(matrix);
  return true;
}

// Makes the loop that is innermost in the source the rows, to have `bytes` of each in a task.
void TakeRows(CopyPlan& plan, Index bytes) {
  SortBySource(plan.outer);
  plan.rows = {plan.outer.empty() ? Loop{1, 0, 0} : Take(plan.outer, plan.outer.end() - 1)};
  plan.row_cut = {plan.rows[0].extent, CeilDiv(kTaskBytes, bytes)};
}

void PlanRuns(CopyPlan& plan) {
  plan.kind = Kind::kRuns;
  plan.columns = {{plan.width, 1, 1}};
  plan.column_cut = {plan.width, kTaskBytes};
  TakeRows(plan, plan.width);
  plan.width = 1;
}

void PlanLines(CopyPlan& plan) {
  plan.kind = Kind::kLines;
  plan.columns = {Take(plan.outer, plan.outer.end() - 1)};
  const Index length = plan.columns[0].extent;
  // A line that leaps through the source is kept short, for the next to find its lines in L1.
  const bool leaps = std::abs(plan.columns[0].source_stride) > kCacheLine && !plan.outer.empty();
  plan.column_cut = {length, leaps ? 64 : CeilDiv(kTaskBytes, plan.width)};
  TakeRows(plan, std::min(length, plan.column_cut.step) * plan.width);
}

void PlanTable(CopyPlan& plan) {
  plan.kind = Kind::kTable;
  Loops& loops = plan.outer;
  while (!loops.empty() &&
         loops.back().extent <= CopyPlan::kMostTableEntries / Count(plan.columns)) {
    plan.columns.insert(plan.columns.begin(), Take(loops, loops.end() - 1));
  }
  // The table also covers as many rows as fit, which are then the next loop of the target.
  const Index block = Count(plan.columns);
  plan.rows = {loops.empty() ? Loop{1, 0, 0} : Take(loops, loops.end() - 1)};
  plan.band_rows = std::min(CopyPlan::kMostTableEntries / block, plan.rows[0].extent);
  plan.column_cut = {block, block};
  plan.row_cut = {plan.rows[0].extent,
                  RoundUp(CeilDiv(kTaskBytes, block * plan.width), plan.band_rows)};
}

}  // namespace

CopyPlan PlanCopy(const std::byte* source, std::byte* target, LoopNest nest, WriteMode mode) {
  CopyPlan plan{.mode = mode,
                .source = source,
                .target = target,
                .width = nest.width,
                .outer = std::move(nest.loops)};
  if (plan.outer.empty() || plan.width >= kShortestRun) {
    PlanRuns(plan);
  } else if (!PlanMatrix(plan)) {
    if (plan.width >= 4 * kCacheLine) {
      PlanRuns(plan);
    } else if (plan.outer.back().extent >= kShortestLine) {
      PlanLines(plan);
    } else {
      PlanTable(plan);
    }
  }
  SortBySource(plan.outer);
  plan.tasks = Count(plan.outer) * plan.row_cut.pieces() * plan.column_cut.pieces();
  return plan;
}

}  // namespace reaxis
