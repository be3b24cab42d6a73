// HDF5, and so netCDF-4 and MATLAB 7.3. libhdf5 itself runs in a helper program: see protocol.h.
#pragma once

#include "core/formats/format.h"

namespace reaxis {

bool IsHdf5(std::string_view head);

absl::StatusOr<TensorFile> ReadHdf5(FileOrPipe& input, const ReadOptions& options,
                                    HeaderBudget& budget);

absl::StatusOr<std::vector<ChunkLayout>> LayOutHdf5(const Contents& contents, const Job& job);
absl::Status WriteHdf5(const Contents& contents, Output& output);

}  // namespace reaxis
