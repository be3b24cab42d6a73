// Where the tasks of a copy lie.
#pragma once

#include <algorithm>
#include <cstddef>
#include <span>

#include "core/kernels/copy/copy.h"
#include "core/tensor/odometer.h"

namespace reaxis {

// Lists the offsets, on one side, of consecutive positions of nested loops. Where the inner loops
// are short it keeps their pattern, and only adds to it.
template <Index Loop::* kSide>
class OffsetLister {
 public:
  explicit OffsetLister(std::span<const Loop> loops) : outer_(loops) {
    pattern_[0] = 0;
    while (outer_.size() > 1 && outer_.back().extent <= kLongestPattern / period_) {
      const Loop& loop = outer_.back();
      for (Index i = period_; i < period_ * loop.extent; ++i) {
        pattern_[i] = pattern_[i - period_] + loop.*kSide;
      }
      period_ *= loop.extent;
      outer_ = outer_.first(outer_.size() - 1);
    }
  }

  [[gnu::always_inline]] void List(Index first, Index count, Index* __restrict offsets) const {
    Index phase = first % period_;
    for (Odometer odometer(outer_, first / period_); count > 0; phase = 0) {
      const Index start = kSide == &Loop::source_stride ? odometer.source() : odometer.target();
      const Index steps = std::min(count, period_ > 1 ? period_ - phase : odometer.InnerRest());
      if (period_ > 1) {
        for (Index step = 0; step < steps; ++step) offsets[step] = start + pattern_[phase + step];
      } else {
        const Index stride = outer_.back().*kSide;
        for (Index step = 0; step < steps; ++step) offsets[step] = start + step * stride;
      }
      odometer.Advance(period_ > 1 ? 1 : steps);
      offsets += steps;
      count -= steps;
    }
  }

 private:
  static constexpr Index kLongestPattern = 64;

  std::span<const Loop> outer_;
  Index period_ = 1;
  Index pattern_[kLongestPattern];
};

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
