// What `reaxis info` prints.
#pragma once

#include "client/cli/inputs.h"

namespace reaxis::cli {

// Lists the picked tensors, readable or not, and the metadata, on standard output.
absl::Status PrintInfo(const InputFile& file, bool json);

}  // namespace reaxis::cli
