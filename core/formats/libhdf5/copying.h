// Copies a dataset from one file to another as it is stored, whatever it holds.
#pragma once

#include <string>

#include "core/formats/libhdf5/handle.h"

namespace reaxis::hdf5 {

// Leaves out the attributes, as some of them point to other objects of the input.
absl::Status CopyDataset(hid_t input, const std::string& from, hid_t output, const std::string& to);

}  // namespace reaxis::hdf5
