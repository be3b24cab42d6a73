// NumPy's npz: a zip archive of npy files, stored or deflated, through libzip.
#pragma once

#include "core/formats/format.h"

namespace reaxis {

bool IsZip(std::string_view head);

// A stored member is read at any offset and a deflated one front to back. Finish checks the CRC.
absl::StatusOr<TensorFile> ReadNpz(FileOrPipe& input, const ReadOptions& options,
                                   HeaderBudget& budget);

// Results are stored, each by way of a spool, since libzip pulls its data in order.
absl::Status WriteNpz(const Contents& contents, Output& output);

}  // namespace reaxis
