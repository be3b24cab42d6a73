// Tells the titles and the heading of a delimited text from its first row of numbers. All columns
// count, whichever are picked, so picking never changes where the table starts.
#pragma once

#include "core/formats/csv/sample.h"

namespace reaxis {

// What lies above the numbers. The rows are those of a Sample.
struct Preamble {
  const SampleRow* heading = nullptr;
  const SampleRow* first = nullptr;  // The first row of the table.
  Index labels = 0;                  // Leading columns that the heading leaves without a name.
};

// `named` is the row in which --columns found its headings, or null. Fails, naming the option that
// settles it, where a row could as well be part of the table as not.
absl::StatusOr<Preamble> FindPreamble(const Sample& sample, const TableOptions& options,
                                      const SampleRow* named);

// For each column, how many more values than words it has from `first` on.
std::vector<int> ValuesOverWords(const Sample& sample, const SampleRow* first);

}  // namespace reaxis
