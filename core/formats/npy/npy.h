// NumPy's npy as a format of the CLI.
#pragma once

#include "core/formats/format.h"
#include "core/io/npy_header.h"

namespace reaxis {

absl::StatusOr<TensorFile> ReadNpy(FileOrPipe& input, const ReadOptions& options,
                                   HeaderBudget& budget);
absl::Status WriteNpy(const Contents& contents, Output& output);

}  // namespace reaxis
