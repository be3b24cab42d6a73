// The first rows of a delimited text, reduced to what shows its layout.
#pragma once

#include <string>
#include <vector>

#include "core/formats/csv/numbers.h"
#include "core/formats/format.h"

namespace reaxis {

struct SampleRow {
  // Only so many cells of a row are looked at. The others are counted.
  static constexpr Index kMostCells = 1 << 16;

  Index line = 0;
  Index cells = 0;
  Index filled = 0;  // Cells up to the last one that is not empty.
  Index digits = 0;  // In its numbers.
  std::vector<CellKind> kinds;
  std::string first;  // The start of the first cell.
  bool indented = false;
  bool only_first_quoted = false;  // Of the first two cells.
  bool counts = true;              // Its cells are 0,1,2,…, but for an empty first one.
  bool plain_pair = false;         // Two cells that would make one number with a decimal comma.
  bool padded_pair = false;        // And the second has a leading zero, as in "1,05".

  Index Count(CellKind kind) const;
};

struct Sample {
  char delimiter = ',';
  std::vector<SampleRow> rows;  // Without the empty ones.
  Index cells = 0;              // Of most rows that have a number.
  Index filled = 0;             // The most that one of those fills.
};

// Finds the delimiter too, unless the options give it.
absl::StatusOr<Sample> TakeSample(const std::shared_ptr<Store>& text, const ReadOptions& options);

}  // namespace reaxis
