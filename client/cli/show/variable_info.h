// What info says about an array of Zarr or HDF5 beside its dtype and shape.
#pragma once

#include <span>
#include <string>

#include "core/formats/format.h"

namespace reaxis::cli {

// The end of its line in the table, and more fields of its JSON object. Each starts with its
// separator, and is empty for a member of another format.
std::string VariableText(const Member& member);
std::string VariableJson(const Member& member);

// Likewise, a field for the whole file.
std::string GroupsJson(std::span<const Group> groups);

}  // namespace reaxis::cli
