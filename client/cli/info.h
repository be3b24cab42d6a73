// What `reaxis info` prints.
#pragma once

#include <string>

#include "client/cli/inputs.h"

namespace reaxis::cli {

// Each lists the picked tensors, readable or not, and the metadata.
std::string InfoTable(const InputFile& file);
std::string InfoJson(const InputFile& file);

}  // namespace reaxis::cli
