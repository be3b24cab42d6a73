#include "core/formats/csv/columns.h"

namespace reaxis {

bool ColumnMap::Keep(CellRange cells) {
  if (cells.first >= cells.end) return true;
  if (const auto next = by_end_.upper_bound(cells.first); next != by_end_.end()) {
    if (next->second.first < cells.end) return false;
    reorders_ = true;
  }
  by_end_[cells.end] = {cells.first, columns_};
  columns_ += cells.end - cells.first;
  return true;
}

void ColumnMap::MarkEmpty(CellRange cells) {
  if (cells.first >= cells.end) return;
  by_end_[cells.end] = {cells.first, kEmpty};
  empty_cells_ += cells.end - cells.first;
}

Index ColumnMap::ColumnOf(Index cell) const {
  const auto found = by_end_.upper_bound(cell);
  if (found == by_end_.end() || cell < found->second.first) return kSkipped;
  const auto [first, column] = found->second;
  return column == kEmpty ? kEmpty : column + cell - first;
}

}  // namespace reaxis
