// What info says about an array of Zarr or HDF5 beside its dtype and shape.
#pragma once

#include <string>

#include "core/formats/format.h"

namespace reaxis::cli {

// The end of its line in the table, and more fields of its JSON object. Each starts with its
// separator, and is empty for a member of another format.
std::string VariableText(const Member& member);
std::string VariableJson(const Member& member);

}  // namespace reaxis::cli
