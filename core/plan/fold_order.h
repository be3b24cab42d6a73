// The order in which a reduction meets the elements of a group. It follows from the logical shape
// and the dtype alone, so strides, boxes and threads cannot change a bit of the result.
//
// A group's elements are numbered row-major over the folded axes and cut into blocks. Within a
// block, element i goes to lane i % lanes, and each lane takes its elements in turn. The upper half
// of the lanes, rounded down, is then merged into the lowest ones until one is left. The blocks are
// merged from the first to the last.
#pragma once

#include "core/tensor/shape.h"

namespace reaxis {

struct FoldOrder {
  enum class Kind {
    kColumns,  // Neighbouring groups, times their lanes, fill a vector.
    kShort,    // Groups are short and few are neighbours: tiles are transposed to get columns.
    kPairs,    // Each row of one matrix meets each of another.
  };

  // kPairs sums float64 in runs of this many elements, so no box or tile may start inside one.
  static constexpr Index kPairRun = 16;
  static constexpr Index kLargestBlock = 32 << 10;

  // `folded_axes` ascend. It makes no difference whether neighbouring axes have been merged.
  static FoldOrder For(const Shape& extents, const Indices& folded_axes, Index element_size,
                       bool all_pairs);

  Kind kind = Kind::kColumns;
  Index lanes = 1;
  Index block = 1;  // In elements; a multiple of `lanes`.
};

}  // namespace reaxis
