// Delimited text. Reading has three parts: cells.h cuts the text into cells; layout.h works out
// from a sample of the first rows what is table and what is not; and reader.cc converts it in one
// pass.
#pragma once

#include "core/formats/format.h"

namespace reaxis {

// The tensor is always [rows, columns].
absl::StatusOr<TensorFile> ReadCsv(FileOrPipe& input, const ReadOptions& options);

// Takes ranks 0 to 2. A vector is a column.
absl::Status WriteCsv(const Contents& contents, char delimiter, Output& output);

}  // namespace reaxis
