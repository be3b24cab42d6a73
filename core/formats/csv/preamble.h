// Tells the titles and the heading of a delimited text from its first row of numbers.
#pragma once

#include <optional>
#include <span>

#include "core/formats/csv/columns.h"
#include "core/formats/csv/sample.h"

namespace reaxis {

// What lies above the numbers. The rows are those of a Sample.
struct Preamble {
  const SampleRow* heading = nullptr;
  const SampleRow* first = nullptr;  // Of the table; null if there is none.
  Index labels = 0;                  // Leading columns of row labels.
};

// `header` is the user's word on whether there is one. Only the `picked` columns need hold numbers,
// if there are any. `known_heading` may be null.
Preamble FindPreamble(const Sample& sample, std::optional<bool> header,
                      std::span<const CellRange> picked, const SampleRow* known_heading);

}  // namespace reaxis
