#pragma once

#include <string>

#include "core/formats/csv/columns.h"
#include "core/formats/csv/numbers.h"
#include "core/formats/format.h"

namespace reaxis {

// Where the table is in a delimited text, as its first rows and the options tell.
struct CsvLayout {
  char delimiter = ',';
  Index heading_line = 0;  // Zero if there is no heading.
  Index first_line = 0;    // The table starts here. What is above is a title or a header.
  Index cells = 0;         // How many each of its rows has.
  ColumnMap map;
  bool starts_with_number = false;  // The first cell of its first row is one.
  DecimalEvidence decimal;
  std::string note;

  // For the advice in an error: the columns that hold mostly words, and the first line within the
  // table that looks like a heading, or zero.
  std::vector<Index> word_columns;
  Index late_heading_line = 0;
};

absl::StatusOr<CsvLayout> FindCsvLayout(const std::shared_ptr<Store>& text,
                                        const ReadOptions& options);

}  // namespace reaxis
