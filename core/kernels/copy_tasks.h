// Where the tasks of a copy lie.
#pragma once

#include <algorithm>
#include <cstddef>
#include <span>

#include "core/kernels/copy.h"
#include "core/tensor/odometer.h"

namespace reaxis {

// The offsets on one side of `count` positions from `first`.
template <Index Loop::* kSide>
void ListOffsets(std::span<const Loop> loops, Index first, Index count, Index* offsets) {
  const Index stride = loops.back().*kSide;
  for (Odometer odometer(loops, first); count > 0;) {
    const Index start = kSide == &Loop::source_stride ? odometer.source() : odometer.target();
    const Index steps = std::min(count, odometer.InnerRest());
    for (Index step = 0; step < steps; ++step) offsets[step] = start + step * stride;
    odometer.Advance(steps);
    offsets += steps;
    count -= steps;
  }
}

struct CopyTask {
  // At row 0 and column 0.
  const std::byte* source;
  std::byte* target;
  Index first_row;
  Index rows;
  Index first_column;
  Index columns;
};

class CopyTasks {
 public:
  CopyTasks(const CopyPlan& plan, Index first)
      : plan_(plan),
        row_pieces_(plan.row_cut.pieces()),
        column_pieces_(plan.column_cut.pieces()),
        row_piece_(first / column_pieces_ % row_pieces_),
        column_piece_(first % column_pieces_),
        outer_(plan.outer, first / column_pieces_ / row_pieces_) {}

  CopyTask Next() {
    const Index row = row_piece_ * plan_.row_cut.step;
    const Index column = column_piece_ * plan_.column_cut.step;
    const bool last_row = row_piece_ + 1 == row_pieces_;
    const bool last_column = column_piece_ + 1 == column_pieces_;
    const CopyTask task{plan_.source + outer_.source(),
                        plan_.target + outer_.target(),
                        row,
                        last_row ? plan_.row_cut.count - row : plan_.row_cut.step,
                        column,
                        last_column ? plan_.column_cut.count - column : plan_.column_cut.step};
    column_piece_ = last_column ? 0 : column_piece_ + 1;
    if (last_column) row_piece_ = last_row ? 0 : row_piece_ + 1;
    if (last_column && last_row) outer_.Advance();
    return task;
  }

 private:
  const CopyPlan& plan_;
  const Index row_pieces_;
  const Index column_pieces_;
  Index row_piece_;
  Index column_piece_;
  Odometer outer_;
};

}  // namespace reaxis
