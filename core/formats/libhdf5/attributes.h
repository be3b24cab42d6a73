// Between HDF5's attributes and JSON.
#pragma once

#include <string>
#include <vector>

#include "core/formats/libhdf5/handle.h"
#include "core/formats/variable.h"

namespace reaxis::hdf5 {

// Those that hold numbers or text. An array of one item becomes that item, as in netCDF, which has
// only arrays. The names of the others are added to `skipped`.
absl::StatusOr<Attributes> ReadAttributes(hid_t object, std::vector<std::string>& skipped);

// What HDF5 has no type for, such as a JSON object, is written as its JSON text.
absl::Status WriteAttribute(hid_t object, const Attribute& attribute);

}  // namespace reaxis::hdf5
