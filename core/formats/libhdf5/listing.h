// Describes the groups and datasets of a file.
#pragma once

#include "absl/functional/function_ref.h"
#include "core/formats/hdf5/protocol.h"
#include "core/formats/libhdf5/handle.h"

namespace reaxis::hdf5 {

// Each group comes before what it holds, and that comes in the order of the names.
absl::Status ListFile(hid_t file, absl::FunctionRef<void(const Entry&)> take);

}  // namespace reaxis::hdf5
