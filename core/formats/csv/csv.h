// Delimited text. cells.h cuts the text into cells, and sample.h sums up the first rows. From those
// preamble.h finds where the table starts, and layout.h which cells become columns. reader.cc then
// converts the text in one pass.
#pragma once

#include "core/formats/format.h"

namespace reaxis {

// The tensor is always [rows, columns].
absl::StatusOr<TensorFile> ReadCsv(FileOrPipe& input, const ReadOptions& options,
                                   HeaderBudget& budget);

// Takes ranks 0 to 2. A vector is a column.
absl::Status WriteCsv(const Contents& contents, char delimiter, Output& output);

}  // namespace reaxis
