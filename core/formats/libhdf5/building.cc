#include "core/formats/libhdf5/building.h"

#include "core/base/status.h"
#include "core/formats/libhdf5/attributes.h"
#include "core/formats/libhdf5/copying.h"
#include "core/formats/libhdf5/driver.h"
#include "core/formats/libhdf5/types.h"
#include "core/tensor/dtype.h"

namespace reaxis::hdf5 {
namespace {

Handle DatasetCreation(const Entry& entry) {
  Handle list = CreationList(H5P_DATASET_CREATE);
  const Shape& chunk = entry.variable.chunks;
  if (chunk.empty()) {
    H5Pset_alloc_time(list, H5D_ALLOC_TIME_EARLY);
    return list;
  }
  H5Pset_chunk(list, Rank(chunk), Sizes(chunk).data());
  for (const Filter& filter : entry.filters) {
    filter.id == kShuffleFilter ? H5Pset_shuffle(list) : H5Pset_deflate(list, filter.setting);
  }
  return list;
}

}  // namespace

absl::Status Builder::AddGroups(const std::string& path) {
  for (std::size_t end = 0; (end = path.find('/', end + 1)) != path.npos;) {
    const std::string group = path.substr(0, end);
    if (H5Lexists(file_, group.c_str(), H5P_DEFAULT) > 0) continue;
    const Handle creation = CreationList(H5P_GROUP_CREATE);
    const Handle made(H5Gcreate2(file_, group.c_str(), H5P_DEFAULT, creation, H5P_DEFAULT));
    REAXIS_RETURN_IF_ERROR(Check(made, Cat("cannot make the group ", Quoted(group))));
  }
  return absl::OkStatus();
}

absl::Status Builder::Label(hid_t object, const Entry& entry) {
  const Variable& variable = entry.variable;
  for (const Attribute& attribute : variable.attributes) {
    Allow();
    if (IsBookkeeping(attribute.name, /*of_scale=*/false)) continue;
    REAXIS_RETURN_IF_ERROR(WriteAttribute(object, attribute));
  }
  if (variable.axis_names.empty()) return absl::OkStatus();
  named_.push_back({entry.path, variable.shape, variable.axis_names, variable.naming});
  return absl::OkStatus();
}

absl::Status Builder::Copy(hid_t input, const std::string& from, const Entry& entry) {
  const std::string path = Cat("/", entry.path);
  REAXIS_RETURN_IF_ERROR(AddGroups(path));
  REAXIS_RETURN_IF_ERROR(CopyDataset(input, from, file_, path));
  return Label(Handle(H5Oopen(file_, path.c_str(), H5P_DEFAULT)), entry);
}

absl::StatusOr<Index> Builder::Add(Entry entry) {
  const bool is_group = entry.kind == Entry::kGroup;
  const std::string path = Cat("/", entry.path);
  REAXIS_RETURN_IF_ERROR(AddGroups(is_group ? path + "/" : path));
  const Handle type = TypeOf(entry.dtype);
  const Handle space = SpaceOfShape(entry.variable.shape);
  const Handle creation = DatasetCreation(entry);
  const Handle object(
      is_group ? H5Gopen2(file_, path.c_str(), H5P_DEFAULT)
               : H5Dcreate2(file_, path.c_str(), type, space, H5P_DEFAULT, creation, H5P_DEFAULT));
  REAXIS_RETURN_IF_ERROR(Check(object, Cat("cannot give the name ", Quoted(entry.path),
                                           " to a dataset or group of this HDF5 file")));
  for (Attribute& attribute : entry.variable.attributes) {
    // netCDF insists that this has the type of its variable.
    const bool is_real = !is_group && (IsFloat(entry.dtype) || IsInteger(entry.dtype));
    if (attribute.name == "_FillValue" && is_real) attribute.dtype = entry.dtype;
  }
  REAXIS_RETURN_IF_ERROR(Label(object, entry));
  if (entry.kind != Entry::kContiguous) return -1;
  if (ElementCount(entry.variable.shape) == 0) return 0;
  const auto address = static_cast<Index>(H5Dget_offset(object));
  REAXIS_RETURN_IF_ERROR(Check(address, "libhdf5 made no room for a dataset"));
  return address;
}

absl::StatusOr<Index> Builder::Place(const std::string& path, const Indices& origin,
                                     std::size_t size) {
  if (path != open_path_) open_ = Handle(H5Dopen2(file_, (open_path_ = path).c_str(), H5P_DEFAULT));
  herr_t result = 0;
  const std::optional<ChunkPlace> place = PlaceOfData([&] {
    result = H5Dwrite_chunk(open_, H5P_DEFAULT, 0, Sizes(origin).data(), size, &kDataToPlace);
  });
  REAXIS_RETURN_IF_ERROR(Check(place ? result : -1, "libhdf5 made no room for a chunk"));
  return place->address;
}

absl::StatusOr<Index> Builder::Close() {
  open_ = Handle();
  REAXIS_RETURN_IF_ERROR(WriteAxisNames(file_, named_));
  REAXIS_RETURN_IF_ERROR(Check(H5Fflush(file_, H5F_SCOPE_LOCAL), "cannot finish the HDF5 file"));
  file_ = Handle();
  return ClosedSize();
}

}  // namespace reaxis::hdf5
