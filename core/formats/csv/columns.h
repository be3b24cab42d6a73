// Which cells of a row become which columns of the tensor.
#pragma once

#include <map>

#include "reaxis/tensor.h"

namespace reaxis {

// From `first` up to `end`.
struct CellRange {
  Index first = 0;
  Index end = 0;
};

// Holds ranges, so a row may have any number of cells.
class ColumnMap {
 public:
  // ColumnOf gives these for a cell that is not picked, and for one that was empty in the sample.
  static constexpr Index kSkipped = -1;
  static constexpr Index kEmpty = -2;

  // Makes the cells the next columns. False if one of them already is a column.
  bool Keep(CellRange cells);
  void MarkEmpty(CellRange cells);

  Index ColumnOf(Index cell) const;
  Index columns() const { return columns_; }
  Index empty_cells() const { return empty_cells_; }
  // Whether the columns are in another order than their cells.
  bool reorders() const { return reorders_; }

 private:
  struct Stretch {
    Index first;
    Index column;  // Of its first cell, or kEmpty.
  };

  std::map<Index, Stretch> by_end_;
  Index columns_ = 0;
  Index empty_cells_ = 0;
  bool reorders_ = false;
};

}  // namespace reaxis
