// The first rows of a delimited text, reduced to what shows its layout.
#pragma once

#include <string>
#include <vector>

#include "core/formats/csv/numbers.h"
#include "core/formats/format.h"

namespace reaxis {

// The run of a row's numbers, from left to right.
struct Trend {
  void Add(double number);

  Index count = 0;
  double low = 0;
  double high = 0;
  double last = 0;
  double step = 0;      // From the first number to the second.
  bool steady = true;   // They only rise, or only fall.
  bool regular = true;  // Every step is the same.
};

// A *value* is a cell that is neither empty nor a word.
struct SampleRow {
  // Only so many cells of a row are looked at. The others are counted.
  static constexpr Index kMostCells = 1 << 16;

  Index line = 0;
  Index cells = 0;
  Index filled = 0;     // Cells up to the last one that is not empty.
  Index digits = 0;     // In its values. Each value counts for at least one.
  Index words_end = 0;  // Cells up to the last word.
  std::vector<CellKind> kinds;
  Trend numbers;
  std::string first;  // The start of the first cell.
  std::string first_word;
  bool indented = false;
  bool only_first_quoted = false;  // The first cell is in quotes, and the second is not.
  bool has_fraction = false;       // A number has a decimal mark or an exponent.
  bool numbered_word = false;      // A word has a digit, as "s1" does.
  bool counts = true;              // Its cells are 0,1,2,…, but for an empty first one.
  bool plain_pair = false;         // Two cells that would make one number with a decimal comma.
  bool padded_pair = false;        // And the second has a leading zero, as in "1,05".

  CellKind Kind(Index cell) const {
    return cell < std::ssize(kinds) ? kinds[cell] : CellKind::kEmpty;
  }
};

struct Sample {
  char delimiter = ',';
  std::vector<SampleRow> rows;  // Without comments and empty rows.
  Index cells = 0;              // The count that most rows with a value have.
  Index filled = 0;             // The most that one of those fills.
  Index comments = 0;
  std::string likeliest_word;  // Names the word that looks most like a number, for a message.
};

// Finds the delimiter too, unless the options give it.
absl::StatusOr<Sample> TakeSample(const std::shared_ptr<Store>& text, const TableOptions& options);

}  // namespace reaxis
