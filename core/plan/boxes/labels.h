// The boxes and the memory of a fold by labels.
//
// Each position of the kept axes is a column, and has a running state for every label. The columns
// are taken in parts whose states fit, and each part sweeps its own share of the input once. Only
// if the states of a single column do not fit are the labels taken in parts too, which each sweep
// all.
#pragma once

#include "core/plan/plan.h"

namespace reaxis {

// How the states of one part are cut into tasks: by tiles of columns and, where those are few, by
// slices of the labels.
struct LabelTiling {
  static constexpr Index kMostSlices = 8;
  // What a reduction remembers for each label beside the states.
  static constexpr Index kNoteBytes = 16;
  // The lanes that the kernels may overwrite after each field.
  static constexpr Index kPadding = 32;

  // `columns` are the part's extents along the kept axes.
  LabelTiling(const Shape& columns, Index labels);

  // The room for one tile, if a lane of all the reductions together has `lane_bytes`.
  Index TileBytes(Index lane_bytes, Index reductions) const;

  Shape tile;
  Index tiles;
  Index labels;
  Index most_slices;
};

// Sets the pass's box, and the columns and labels that are in progress together.
void ChooseLabelBoxes(const Plan& plan, Index budget, StateBytesFunction state_bytes, Pass& pass);

Index LabelPassMemory(const Plan& plan, const Pass& pass, StateBytesFunction state_bytes);

}  // namespace reaxis
