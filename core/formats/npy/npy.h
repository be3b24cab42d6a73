// NumPy's npy, versions 1 to 3: a magic string, a Python dict as text, and the data.
#pragma once

#include "core/formats/format.h"

namespace reaxis {

bool IsNpy(std::string_view head);
absl::StatusOr<TensorFile> ReadNpy(FileOrPipe& input, const ReadOptions& options,
                                   HeaderBudget& budget);
absl::Status WriteNpy(const Contents& contents, Output& output);

// The tensor of the npy file in `file`, of which only the header is read. `dtype` names the type
// of anonymous records.
absl::StatusOr<Input> OpenNpy(std::shared_ptr<Store> file, std::optional<DType> dtype);

// Everything before the data.
std::string MakeNpyHeader(const TensorSpec& spec);

}  // namespace reaxis
