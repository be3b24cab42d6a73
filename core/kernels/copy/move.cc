#include "core/kernels/copy/move.h"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <limits>
#include <numeric>

#include "core/tensor/buffer.h"

namespace reaxis {
namespace {

using Kind = Move::Kind;

// The costs are cycles, between those of a recent Xeon and a recent EPYC. Only their order matters.
constexpr double kRepeatCost = 5;
constexpr double kShuffleCost = 0.35;  // For a vector of 32 bytes.
constexpr double kTriplesCost = 6;     // For three such vectors.
constexpr double kSplitCost = 0.6;
constexpr double kL2LoadCost = 3;

constexpr std::uint8_t kZero = 0x80;

bool IsTransposable(Index width) {
  return width <= kShuffleBytes && std::has_single_bit(static_cast<std::uint64_t>(width));
}

bool AreTriples(Index bytes, Index width) { return bytes == 3 * width && width < kShuffleBytes; }

// The cost of transposing the squares that lie in some vectors, each of which takes `each` besides.
double SquareCost(Index width, double each) {
  const auto side = static_cast<std::uint64_t>(kShuffleBytes) / width;
  return static_cast<double>(side) * (each + kShuffleCost * std::countr_zero(side)) + 1;
}

// What each load of part of a line costs besides, if all positions of the loops are read before the
// next part. With strides of a large power of two, they push each other out of L1.
double RereadCost(std::span<const Loop> loops) {
  return LinesPerSet(loops) > kWays ? kL2LoadCost : 0;
}

// The last position of a line from which a shuffle's load and store both stay within the line.
// Each position writes `bytes`, and reads within `span`.
Index LastShuffleStart(const Loop& line, Index bytes, Index span) {
  const Index step = std::abs(line.source_stride);
  return line.extent -
         std::max(CeilDiv(kShuffleBytes, bytes), 1 + CeilDiv(kShuffleBytes - span, step));
}

void PlanShuffle(Move& move) {
  std::vector<Index> bytes;
  for (const Index element : move.rows) {
    for (Index byte = 0; byte < move.width; ++byte) bytes.push_back(element + byte);
  }
  const auto [lowest, highest] = std::ranges::minmax(bytes);
  const Index stride = move.line.source_stride;
  const Index size = std::ssize(bytes);
  move.first_load = stride > 0 ? lowest : highest + 1 - kShuffleBytes;
  move.last_start = LastShuffleStart(move.line, size, highest + 1 - lowest);
  for (Index byte = 0; byte < move.group * size; ++byte) {
    move.picks[byte] = byte / size * stride + bytes[byte % size] - move.first_load;
  }
  move.rows = std::move(bytes);
}

void PlanDeinterleave(Move& move) {
  const Index stride = move.line.source_stride;
  const Index columns = std::ssize(move.columns);
  move.last_shift = kShuffleBytes - (move.group - 1) * stride - columns * move.width;
  Index to = 0;
  for (Index column = 0; column < columns; ++column) {
    for (Index row = 0; row < move.group; ++row) {
      for (Index byte = 0; byte < move.width; ++byte, ++to) {
        move.picks[to] = row * stride + column * move.width + byte;
        move.last_picks[to] = move.picks[to] + move.last_shift;
      }
    }
  }
}

void PlanInterleave(Move& move) {
  Index used = 0;
  for (Index column = 0; column < move.group; ++column) {
    for (Index row = 0; row < std::ssize(move.rows); ++row) {
      for (Index byte = 0; byte < move.width; ++byte) {
        move.picks[used++] = (row * move.group + column) * move.width + byte;
      }
    }
  }
  move.last_shift = kShuffleBytes - used;
  for (Index byte = 0; byte < kShuffleBytes; ++byte) {
    const Index from = byte - move.last_shift;
    move.last_picks[byte] = from < 0 ? kZero : move.picks[from];
    move.previous_picks[byte] = from < 0 ? move.picks[used + from] : kZero;
  }
  // The kernel loads a whole square, and the shuffles drop the rows that it has too many.
  move.rows.resize(kShuffleBytes / (move.group * move.width), move.rows[0]);
}

// Lists a value for each position of the loops. `add` takes a value some steps along one loop.
template <typename T, typename Add>
std::vector<T> ListPositions(std::span<const Loop> loops, T start, Add add) {
  Index count = 1;
  for (const Loop& loop : loops) count *= loop.extent;
  std::vector<T> list(count, start);
  Index period = 1;
  for (auto loop = loops.rbegin(); loop != loops.rend(); period *= loop++->extent) {
    for (Index step = 1; step < loop->extent; ++step) {
      for (Index i = 0; i < period; ++i) list[step * period + i] = add(list[i], *loop, step);
    }
  }
  return list;
}

}  // namespace

Index LinesPerSet(std::span<const Loop> loops) {
  constexpr Index kWayBytes = 4096;
  Index lines = 1;
  for (const Loop& loop : loops) {
    const Index stride = std::abs(loop.source_stride);
    if (stride < kWayBytes / 16) continue;
    const Index drift = std::min(stride % kWayBytes, kWayBytes - stride % kWayBytes);
    const Index reachable = kWayBytes / std::max(std::gcd(stride, kWayBytes), kCacheLine);
    lines *= CeilDiv(loop.extent, std::min(reachable, 1 + drift * loop.extent / kCacheLine));
  }
  return lines;
}

std::vector<Index> ListOffsets(std::span<const Loop> loops, Index Loop::* side, Index start) {
  return ListPositions(loops, start, [&](Index offset, const Loop& loop, Index steps) {
    return offset + loop.*side * steps;
  });
}

MovePlanner::MovePlanner(const Loops& loops, Index width)
    : loops_(loops),
      width_(width),
      row_chain_(ContiguousLoops(&Loop::destination_stride)),
      column_chain_(ContiguousLoops(&Loop::source_stride)),
      best_{.cost = std::numeric_limits<double>::infinity()} {
  for (const Loop& loop : loops_) elements_ *= loop.extent;
  ConsiderElements();
  if (row_chain_.empty() || width > kShuffleBytes) return;
  ConsiderShuffles();
  ConsiderTransposes();
  if (!IsTransposable(width)) return;
  ConsiderDeinterleave();
  ConsiderInterleave();
}

// A loop that descends counts too, since a move can walk it backward.
MovePlanner::Chain MovePlanner::ContiguousLoops(Index Loop::* side) const {
  Chain chain;
  for (Index bytes = width_;; bytes *= loops_[chain.back()].extent) {
    const auto next = std::ranges::find_if(
        loops_, [&](const Loop& loop) { return std::abs(loop.*side) == bytes; });
    if (next == loops_.end()) return chain;
    chain.push_back(static_cast<int>(next - loops_.begin()));
  }
}

Index MovePlanner::Count(const Chain& chain, std::size_t length) const {
  Index count = 1;
  for (std::size_t i = 0; i < length; ++i) count *= loops_[chain[i]].extent;
  return count;
}

// The loops of as many rows as give `bytes` to each column.
Loops MovePlanner::FirstRows(std::size_t row_loops, Index bytes) const {
  Loops rows;
  for (std::size_t i = 0; i < row_loops; ++i) {
    Loop& loop = rows.emplace_back(loops_[row_chain_[i]]);
    loop.extent = std::min(loop.extent, CeilDiv(bytes, loop.destination_stride));
  }
  return rows;
}

// The choice comes with the cost of one repeat, which moves that many elements.
void MovePlanner::Consider(Choice choice, Index elements) {
  choice.cost = (choice.cost + kRepeatCost) * elements_ / elements;
  if (choice.cost < best_.cost) best_ = choice;
}

void MovePlanner::ConsiderElements() {
  const double each = 1 + width_ / 48.0;
  if (loops_.empty()) Consider({each, Kind::kElements, 0, 0, -1, 1}, 1);
  for (int line = 0; line < std::ssize(loops_); ++line) {
    const Loop& loop = loops_[line];
    const bool dense = loop.destination_stride == width_;
    const bool one_store = IsTransposable(width_) || (dense && loop.source_stride >= width_);
    const bool fills = dense && loop.source_stride == 0 && IsTransposable(width_);
    const double extra = (one_store ? 0 : 0.6) + (dense ? 0 : 0.1) +
                         (width_ < kCacheLine ? RereadCost({&loop, 1}) : 0);
    const double cost = fills ? 8 + loop.extent * width_ / 32.0 : loop.extent * (each + extra);
    Consider({cost, Kind::kElements, 0, 0, line, 1}, loop.extent);
  }
}

void MovePlanner::ConsiderShuffles() {
  Index bytes = width_;
  Index span = width_;
  for (std::size_t inner = 0; inner < row_chain_.size(); ++inner) {
    if (std::max(bytes, span) > kShuffleBytes) return;
    const Loop& line = loops_[row_chain_[inner]];
    const Index step = std::abs(line.source_stride);
    if (const Index last = step == 0 ? -1 : LastShuffleStart(line, bytes, span); last >= 0) {
      const Index group = std::min(kShuffleBytes / bytes, 1 + (kShuffleBytes - span) / step);
      const Index left = line.extent - last - group;
      const double each = 1.1 + RereadCost({&line, 1});
      const double cost = each * (CeilDiv(last, group) + 1) + 1.5 * left * bytes;
      Consider({cost, Kind::kShuffle, inner, 0, row_chain_[inner], group},
               line.extent * bytes / width_);
    }
    bytes *= line.extent;
    span += step * (line.extent - 1);
  }
}

// A loop that continues both sides may go to either, so each number of row loops is tried.
void MovePlanner::ConsiderTransposes() {
  std::size_t column_loops = column_chain_.size();
  for (std::size_t row_loops = 1; row_loops <= row_chain_.size(); ++row_loops) {
    const auto taken = std::ranges::find(column_chain_, row_chain_[row_loops - 1]);
    column_loops = std::min<std::size_t>(column_loops, taken - column_chain_.begin());
    const Index rows = Count(row_chain_, row_loops);
    const Index columns = Count(column_chain_, column_loops);
    const auto consider = [&](Kind kind, Index row_bytes, Index column_bytes, double cost) {
      if (rows * width_ < row_bytes || columns * width_ < column_bytes) return;
      cost *= CeilDiv(rows * width_, row_bytes) * CeilDiv(columns * width_, column_bytes);
      Consider({cost, kind, row_loops, column_loops, -1, 1}, rows * columns);
    };
    if (width_ == 3 && columns >= 6) consider(Kind::kPixels, 24, 12, 11);
    if (!IsTransposable(width_)) continue;
    const double reread = RereadCost(FirstRows(row_loops, kShuffleBytes));
    // A whole vector that is stored across two lines takes twice as long.
    const bool splits =
        column_loops > 0 && loops_[column_chain_[0]].destination_stride % kCacheLine != 0;
    consider(Kind::kSquares, 64, 64, 6 * SquareCost(width_, splits ? 1.1 + kSplitCost : 1.1));
    consider(Kind::kTall, 32, 16,
             SquareCost(width_, 1.5 + 2 * RereadCost(FirstRows(row_loops, 2 * kShuffleBytes))));
    consider(Kind::kWide, 16, 32, SquareCost(width_, 1.6 + reread / 2));
    consider(Kind::kSmallSquares, 16, 16, SquareCost(width_, 1 + reread));
  }
}

void MovePlanner::ConsiderDeinterleave() {
  const int line = row_chain_[0];
  const Loop& rows = loops_[line];
  const std::size_t column_loops = std::ranges::find(column_chain_, line) - column_chain_.begin();
  const Index row_bytes = Count(column_chain_, column_loops) * width_;
  if (rows.extent * width_ < 2 * kShuffleBytes) return;
  if (AreTriples(row_bytes, width_) && rows.source_stride == row_bytes) {
    const double cost = CeilDiv(rows.extent * width_, 2 * kShuffleBytes) * kTriplesCost;
    return Consider({cost, Kind::kSplitTriples, 0, column_loops, line, 1}, 3 * rows.extent);
  }
  if (row_bytes > kShuffleBytes || rows.source_stride < row_bytes) return;
  const auto group = static_cast<Index>(
      std::bit_floor<std::uint64_t>(1 + (kShuffleBytes - row_bytes) / rows.source_stride));
  if (group * width_ == kShuffleBytes) return;
  const double cost =
      CeilDiv(rows.extent * width_, 2 * kShuffleBytes) * SquareCost(group * width_, 1.45);
  Consider({cost, Kind::kDeinterleave, 0, column_loops, line, group},
           rows.extent * row_bytes / width_);
}

void MovePlanner::ConsiderInterleave() {
  if (column_chain_.empty()) return;
  const int line = column_chain_[0];
  const Loop& columns = loops_[line];
  const std::size_t row_loops = std::ranges::find(row_chain_, line) - row_chain_.begin();
  if (row_loops == 0 || row_loops == row_chain_.size() || columns.source_stride < 0) return;
  const Index column_bytes = columns.destination_stride;
  if (columns.extent * width_ < 2 * kShuffleBytes) return;
  if (AreTriples(column_bytes, width_)) {
    const double cost = CeilDiv(columns.extent * width_, 2 * kShuffleBytes) * kTriplesCost;
    return Consider({cost, Kind::kJoinTriples, row_loops, 0, line, 1}, 3 * columns.extent);
  }
  if (column_bytes > kShuffleBytes) return;
  const auto group =
      static_cast<Index>(std::bit_floor<std::uint64_t>(kShuffleBytes / column_bytes));
  const double cost =
      CeilDiv(columns.extent * width_, 2 * kShuffleBytes) * SquareCost(group * width_, 1.55);
  Consider({cost, Kind::kInterleave, row_loops, 0, line, group},
           columns.extent * column_bytes / width_);
}

Move MovePlanner::Plan() const {
  Move move{.kind = best_.kind, .width = width_, .line = {1, 0, 0}, .group = best_.group};
  Loops rest = loops_;
  const auto take = [&](int number) {
    rest[number].extent = 1;
    return loops_[number];
  };
  if (best_.line >= 0) move.line = take(best_.line);
  Loops rows;
  for (std::size_t i = best_.row_loops; i-- > 0;) rows.push_back(take(row_chain_[i]));
  Loops columns;
  Move::Offsets start{};
  for (std::size_t i = best_.column_loops; i-- > 0;) {
    Loop& loop = columns.emplace_back(take(column_chain_[i]));
    if (loop.source_stride > 0) continue;
    start.source += loop.source_stride * (loop.extent - 1);
    start.destination += loop.destination_stride * (loop.extent - 1);
    loop = {loop.extent, -loop.source_stride, -loop.destination_stride};
  }
  if (move.kind != Kind::kElements) {
    move.rows = ListOffsets(rows, &Loop::source_stride);
    move.columns = ListOffsets(columns, &Loop::destination_stride);
  }
  // In the source's order, a line that two repeats share is read by one right after the other.
  std::ranges::sort(rest, std::greater(),
                    [](const Loop& loop) { return std::abs(loop.source_stride); });
  move.repeats = ListPositions(rest, start, [](Move::Offsets at, const Loop& loop, Index steps) {
    return Move::Offsets{at.source + loop.source_stride * steps,
                         at.destination + loop.destination_stride * steps};
  });
  if (move.kind == Kind::kShuffle) PlanShuffle(move);
  if (move.kind == Kind::kDeinterleave) PlanDeinterleave(move);
  if (move.kind == Kind::kInterleave) PlanInterleave(move);
  return move;
}

}  // namespace reaxis
