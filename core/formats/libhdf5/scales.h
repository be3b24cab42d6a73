// Axis names, which HDF5 and netCDF-4 record by attaching a dataset, the dimension scale, to an
// axis.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "core/formats/hdf5/protocol.h"
#include "core/formats/libhdf5/handle.h"

namespace reaxis::hdf5 {

// The last part of each dataset's path.
using DatasetNames = std::map<hobj_ref_t, std::string>;

bool IsScale(const Attributes& attributes);

// Whether a dataset only stands for one of netCDF's dimensions, and has no values.
bool IsBareDimension(const Attributes& attributes);

// Whether an attribute is one by which the libraries record dimensions.
bool IsBookkeeping(std::string_view name, bool of_scale);

// Fills in the axis names, of which there are none if no axis has a label or a scale, and the
// naming. The entry has its path, shape and attributes.
absl::Status ReadAxisNames(hid_t dataset, const DatasetNames& names, Entry& entry);

struct NamedAxes {
  std::string path;
  Shape shape;
  std::vector<std::string> names;
  Variable::Naming naming;
};

// A vector that has its axis's name is the scale for its group and those below. Any other name gets
// a bare dimension, or a label where a dimension cannot have that name. A dataset in the way of a
// dimension is renamed as netCDF would.
absl::Status WriteAxisNames(hid_t file, std::span<const NamedAxes> datasets);

}  // namespace reaxis::hdf5
