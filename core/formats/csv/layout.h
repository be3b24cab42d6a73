#pragma once

#include <string>
#include <vector>

#include "core/formats/csv/columns.h"
#include "core/formats/csv/numbers.h"
#include "core/formats/format.h"

namespace reaxis {

// Where the table is in a delimited text, as its first rows and the options tell.
struct CsvLayout {
  char delimiter = ',';
  Index first_line = 0;  // Of the table. What is above is a title or a header.
  Index cells = 0;       // In each of its rows.
  ColumnMap map;
  // The first row is 0,1,2,…, and only the rest can tell whether it is pandas' header.
  bool first_row_counts = false;
  // A header was found or ruled out, so the first row is not one.
  bool header_settled = false;
  DecimalEvidence decimal;
  std::vector<std::string> notes;
};

absl::StatusOr<CsvLayout> FindCsvLayout(const std::shared_ptr<Store>& text,
                                        const ReadOptions& options);

}  // namespace reaxis
