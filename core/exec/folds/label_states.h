// The running states of one reduction, for some labels times some columns.
//
// Each label and column is one lane, which takes its elements in turn. A block ends after a fixed
// number of that label's elements, and is then merged into the lane's total. So the bits follow
// from the elements and their labels alone, however the rows are handed over.
#pragma once

#include <cstddef>
#include <span>

#include "core/exec/tiles/scratch.h"
#include "core/kernels/fold/reducer.h"

namespace reaxis {

// Rows that lie end to end, in the reducer's input dtype.
struct DenseRows {
  const std::byte* x;
  const std::byte* mask;  // Null if there is none.
  Index count;
};

// A view of memory that outlasts it. Labels count from the first one that it holds.
class LabelStates {
 public:
  struct Options {
    Index labels;
    Index columns;
    bool skip_nan;
    bool finds_places;  // As argmin and argmax do.
  };

  LabelStates(const Reducer& reducer, const Options& options, std::byte* memory, Scratch& scratch);

  // Where its memory ends.
  std::byte* end() const { return reinterpret_cast<std::byte*>(notes_ + options_.labels); }

  void Start();

  // Takes rows [first, end), which have one label. `position` numbers row 0 within its group; it
  // matters only for finding places.
  void AddRun(Index label, const DenseRows& rows, Index first, Index end, Index position);

  // Takes all the rows, several labels at a time, which suits narrow rows with many labels. It does
  // not find places. `position` must grow by at least the count of rows from call to call.
  void AddMixed(std::span<const Index> labels, const DenseRows& rows, Index position);

  // Ends the blocks, and gives the totals: label by label, each with all its columns.
  State Totals();

 private:
  struct Note {
    Index block;  // How many rows the current block has, or for finding places, where it starts.
    Index batch;  // The last one of AddMixed that the label was in.
  };

  State Spare(Index lanes);
  FoldRows RowsAt(const DenseRows& rows, Index first, Index count, Index width) const;
  void AddBatch(std::span<const Index> labels, const FoldRows& row);
  void EndBlock(Index label);

  const Reducer& reducer_;
  const Options options_;
  Scratch& scratch_;
  State blocks_;
  State totals_;
  Note* notes_;
};

}  // namespace reaxis
