// Numbers as people and spreadsheets spell them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace reaxis {

// kOther is a value that is no plain number: a truth value, "NA", or a list in brackets.
enum class CellKind : std::uint8_t { kEmpty, kNumber, kOther, kWord };

CellKind Classify(std::string_view cell);

// The number in a cell, under whichever decimal mark makes it one.
std::optional<double> ValueOf(std::string_view cell);

// Whether the cell is like "[0.5, -1.5]", as a vector is saved from a data frame.
bool IsList(std::string_view cell);

// Whether it is "NA" or another way to say that there is no value.
bool IsMissing(std::string_view cell);

// "1" or "0" for a truth value, and otherwise empty.
std::string_view BooleanDigit(std::string_view cell);

enum class Grouping {
  kNone,
  kCertain,   // "1,234.5" and "1,234,567".
  kDoubtful,  // "1,234", where the mark could be a decimal one.
};

// Puts into `plain` what ParseElement would take for `cell`, if that is a number written with
// this decimal mark, and otherwise something that it refuses.
Grouping Respell(std::string_view cell, char decimal, std::string& plain);

// Works out the decimal mark from cells.
class DecimalEvidence {
 public:
  void Observe(std::string_view cell);

  // '.' or ',', or 0 if no cell had a mark. Fails where "1,234" could be read either way.
  absl::StatusOr<char> Decide(char delimiter) const;

  // Whether any cell could be read in only one way.
  bool certain() const { return first_certain_ != 0; }
  bool saw_certain_grouping() const { return certain_grouping_; }

 private:
  char first_certain_ = 0;
  bool certain_grouping_ = false;
  std::string first_doubtful_;
};

}  // namespace reaxis
