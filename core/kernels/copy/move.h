// A move rearranges one patch of a copy with one kernel. This file chooses the kernel.
//
// Most kernels see the patch as a matrix whose two indices may each stand for several loops. The
// columns are loops that are contiguous in the source, and the rows are loops that are contiguous
// in the destination, so short loops join to make long sides:
//
//   source + rows[r] + c * width   goes to   destination + columns[c] + r * width
//
// The loops that a kernel does not take are listed as repeats of it. No kernel writes outside the
// patch, or reads before its first byte or after its last.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "core/tensor/loops.h"

namespace reaxis {

// Every instruction set can shuffle bytes within each part of a vector that is this long.
inline constexpr Index kShuffleBytes = 16;

struct Move {
  enum class Kind {
    // These transpose a matrix. The sides are at least as long as is given.
    kSquares,       // 64 bytes of rows and of columns.
    kTall,          // 32 bytes of rows, 16 of columns.
    kWide,          // 16 bytes of rows, 32 of columns.
    kSmallSquares,  // 16 bytes of each.
    kPixels,        // 8 rows and 6 columns of elements of 3 bytes.
    // These have a long side that is the single loop `line`.
    kDeinterleave,  // A few columns. The rows are the line.
    kInterleave,    // A few rows. The columns are the line, and lie end to end in the destination.
    kSplitTriples,  // As kDeinterleave, for three columns without gaps.
    kJoinTriples,   // As kInterleave, for three rows.
    kShuffle,       // Each position of the line is a few bytes, which `rows` finds in the source.
    kElements,      // Each position of the line is one element, of any width and with any strides.
  };

  struct Offsets {
    Index source;
    Index destination;
  };

  // For each byte that a shuffle gives, the byte that it takes. 0x80 gives zero.
  using Picks = std::array<std::uint8_t, kShuffleBytes>;

  Kind kind = Kind::kElements;
  Index width = 0;
  std::vector<Index> rows;
  std::vector<Index> columns;
  std::vector<Offsets> repeats;

  Loop line{};
  Index group = 1;  // How many positions of the line one shuffle takes.
  // shuffles-inl.h explains the others.
  Picks picks{};
  Picks last_picks{};
  Picks previous_picks{};
  Index last_shift = 0;
  Index first_load = 0;
  Index last_start = 0;
};

// Finds the cheapest kernel for a patch. No extent is 1, and destination strides are positive.
class MovePlanner {
 public:
  MovePlanner(const Loops& loops, Index width);

  // A rough count of processor cycles.
  double cost() const { return best_.cost; }

  Move Plan() const;

 private:
  // Some loops by number, the innermost first.
  using Chain = absl::InlinedVector<int, 8>;

  struct Choice {
    double cost;
    Move::Kind kind;
    std::size_t row_loops;     // How much of `row_chain_` it takes.
    std::size_t column_loops;  // How much of `column_chain_`.
    int line;                  // The number of a loop, or -1.
    Index group;
  };

  Chain ContiguousLoops(Index Loop::* side) const;
  Index Count(const Chain& chain, std::size_t length) const;
  Loops FirstRows(std::size_t row_loops, Index bytes) const;
  void Consider(Choice choice, Index elements);
  void ConsiderElements();
  void ConsiderShuffles();
  void ConsiderTransposes();
  void ConsiderDeinterleave();
  void ConsiderInterleave();

  Loops loops_;
  Index width_;
  Index elements_ = 1;
  Chain row_chain_;
  Chain column_chain_;
  Choice best_;
};

// About how many lines a set of L1 holds.
inline constexpr Index kWays = 10;

// About how many of the source's cache lines that the loops touch fall into one set of L1.
Index LinesPerSet(std::span<const Loop> loops);

// Lists `start` plus the offset on one side of each position of the loops, the outermost first.
std::vector<Index> ListOffsets(std::span<const Loop> loops, Index Loop::* side, Index start = 0);

}  // namespace reaxis
