// Strided copies: every permutation, slice, flip and repetition, by byte width and never by dtype.
//
// Most copies are a transposition of a matrix whose two indices each stand for several loops:
//
//   source   row b    |---- columns: the loops that are contiguous in the source ----|
//   target   column a |---- rows: the loops that are contiguous in the target -------|
//
// A band is a few dozen rows, read side by side from end to end while the next band is prefetched.
// It is cut into strips, each a cache line of columns. A strip is transposed in registers, into a
// buffer in L1 from which whole lines are streamed to the target. So each line of either side is
// touched once, whatever the strides, and the target is never read.
#pragma once

#include <cstddef>

#include "core/tensor/buffer.h"
#include "core/tensor/loops.h"

namespace reaxis {

enum class WriteMode {
  kCached,     // For a target that is small, or about to be read.
  kStreaming,  // Past the cache.
};

// How one copy is cut into tasks. They may run in any order, on any threads.
struct CopyPlan {
  enum class Kind {
    kRuns,          // Elements so wide that each is a plain copy.
    kLines,         // One long inner loop, which fills, reverses or skips.
    kTable,         // Only short loops: the offsets of one block, used again and again.
    kInterleave,    // A matrix of few rows, whose columns lie end to end in the target.
    kDeinterleave,  // A matrix of few columns, whose rows lie end to end in the source.
    kTranspose,     // A matrix, in squares of one vector a side.
    kElements,      // Any other matrix, one element at a time.
  };

  // Cuts `count` positions into pieces of `step`. The last has from a half to one and a half steps,
  // so that no edge is too small for a vector.
  struct Cut {
    Index pieces() const { return count < step ? 1 : (count + step / 2) / step; }

    Index count = 1;
    Index step = 1;
  };

  // The largest steps, by which the kernels size their buffers.
  static constexpr Index kMostColumns = 1024;
  static constexpr Index kMostBandRows = 128;
  static constexpr Index kMostTableEntries = 256;
  static constexpr Index kStripBytes = 32 << 10;

  Kind kind = Kind::kRuns;
  WriteMode mode = WriteMode::kCached;
  const std::byte* source = nullptr;
  std::byte* target = nullptr;
  Index width = 0;

  // Each list has its outermost loop first. A task is one position of `outer`, one piece of the
  // rows and one piece of the columns. Outside a matrix, the columns are the innermost loop (the
  // bytes of a run, or the whole block of a table) and the rows are the one around it.
  Loops outer;
  Loops rows;
  Loops columns;
  Cut row_cut;
  Cut column_cut;
  Index band_rows = 1;
  bool is_small = false;  // Whether a whole matrix is one task, one band and one strip.
  bool columns_start_on_lines = false;  // In the target, for every band.
  Index tasks = 1;
};

// The two sides do not overlap. Takes a fraction of a microsecond.
CopyPlan PlanCopy(const std::byte* source, std::byte* target, LoopNest nest, WriteMode mode);

// Runs tasks [first, end).
void RunCopy(const CopyPlan& plan, Index first, Index end);

inline void RunCopy(const CopyPlan& plan) { RunCopy(plan, 0, plan.tasks); }

// Copies one run past the cache.
void StreamBytes(const std::byte* from, std::byte* to, Index size);

// Starts fetching `size` bytes from `offset` past `start`, which need not be valid memory.
void PrefetchBytes(const std::byte* start, Index offset, Index size);

// Other threads may not see what this one has streamed until it calls this.
void FenceStreamedWrites();

}  // namespace reaxis
