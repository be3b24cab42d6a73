#include "core/formats/libhdf5/scales.h"

#include <hdf5_hl.h>

#include <algorithm>

#include "core/base/status.h"
#include "core/formats/variables/values.h"

namespace reaxis::hdf5 {
namespace {

constexpr std::string_view kBareDimension = "This is a netCDF dimension but not a netCDF variable.";

// With its slash, or empty at the root.
std::string ParentOf(const std::string& path) { return path.substr(0, path.rfind('/') + 1); }
std::string OwnName(const std::string& path) { return path.substr(path.rfind('/') + 1); }

absl::Status AddAttachedNames(hid_t dataset, const DatasetNames& names,
                              std::vector<std::string>& axis_names) {
  const Handle list(H5Aopen(dataset, "DIMENSION_LIST", H5P_DEFAULT));
  const Handle type(H5Tvlen_create(H5T_STD_REF_OBJ));
  std::vector<hvl_t> scales(axis_names.size());
  const bool fits = H5Sget_simple_extent_npoints(Handle(H5Aget_space(list))) == std::ssize(scales);
  REAXIS_RETURN_IF_ERROR(Check(fits ? H5Aread(list, type, scales.data()) : -1,
                               "its list of dimension scales is damaged"));
  for (std::size_t axis = 0; axis < scales.size(); ++axis) {
    const auto [count, objects] = scales[axis];
    const auto name = count > 0 ? names.find(*static_cast<hobj_ref_t*>(objects)) : names.end();
    if (name != names.end()) axis_names[axis] = name->second;
    H5free_memory(objects);
  }
  return absl::OkStatus();
}

class ScaleWriter {
 public:
  explicit ScaleWriter(hid_t file) : file_(file) {}

  absl::Status MakeScale(const std::string& path, Index extent, const std::string& name) {
    const Handle dataset(H5Dopen2(file_, path.c_str(), H5P_DEFAULT));
    extents_[path] = extent;
    return Check(H5DSset_scale(dataset, name.c_str()), Failure(path));
  }

  absl::Status NameAxes(const Entry& entry) {
    std::vector<std::string> scales;
    for (DimensionIndex axis = 0; axis < Rank(entry.shape); ++axis) {
      REAXIS_ASSIGN_OR_RETURN(scales.emplace_back(),
                              FindOrMake(entry.path, entry.axis_names[axis], entry.shape[axis]));
    }
    // netCDF wants a scale on every axis or on none.
    const bool attaches = std::ranges::count(scales, "") == 0;
    const Handle dataset(H5Dopen2(file_, entry.path.c_str(), H5P_DEFAULT));
    for (DimensionIndex axis = 0; axis < Rank(entry.shape); ++axis) {
      const Handle scale(attaches ? H5Dopen2(file_, scales[axis].c_str(), H5P_DEFAULT) : -1);
      REAXIS_RETURN_IF_ERROR(
          Check(attaches ? H5DSattach_scale(dataset, scale, axis)
                         : H5DSset_label(dataset, axis, entry.axis_names[axis].c_str()),
                Failure(entry.path)));
    }
    return absl::OkStatus();
  }

 private:
  static std::string Failure(const std::string& path) {
    return Cat("cannot record the axis names of ", Quoted(path));
  }

  // The path of the scale, or nothing if there can be none.
  absl::StatusOr<std::string> FindOrMake(const std::string& user, const std::string& name,
                                         Index extent) {
    if (name.empty() || name == "." || name.find('/') != name.npos) return "";
    for (std::string parent = ParentOf(user);; parent = ParentOf(parent.erase(parent.size() - 1))) {
      const auto found = extents_.find(parent + name);
      if (found != extents_.end() && found->second == extent) return found->first;
      if (found != extents_.end() || parent.empty()) break;
    }
    const std::string path = ParentOf(user) + name;
    if (H5Lexists(file_, path.c_str(), H5P_DEFAULT) != 0) return "";
    const Handle creation(H5Pcreate(H5P_DATASET_CREATE));
    H5Pset_obj_track_times(creation, false);
    H5Pset_attr_creation_order(creation, H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED);
    const Handle made(H5Dcreate2(file_, path.c_str(), H5T_IEEE_F32BE, SpaceOfShape({extent}),
                                 H5P_DEFAULT, creation, H5P_DEFAULT));
    REAXIS_RETURN_IF_ERROR(
        MakeScale(path, extent, Cat(kBareDimension, absl::Dec(extent, absl::kSpacePad10))));
    return path;
  }

  hid_t file_;
  std::map<std::string, Index> extents_;  // Of the scales, by their paths.
};

}  // namespace

bool IsScale(const Attributes& attributes) {
  const Attribute* kind = FindAttribute(attributes, "CLASS");
  return kind != nullptr && kind->json == R"("DIMENSION_SCALE")";
}

bool IsBareDimension(const Attributes& attributes) {
  const Attribute* name = FindAttribute(attributes, "NAME");
  return IsScale(attributes) && name != nullptr && name->json.find(kBareDimension) == 1;
}

bool IsBookkeeping(std::string_view name, bool of_scale) {
  constexpr std::string_view kNames[] = {"DIMENSION_LIST", "DIMENSION_LABELS",    "REFERENCE_LIST",
                                         "_Netcdf4Dimid",  "_Netcdf4Coordinates", "_NCProperties",
                                         "_nc3_strict"};
  return std::ranges::count(kNames, name) > 0 || (of_scale && (name == "CLASS" || name == "NAME"));
}

absl::StatusOr<std::vector<std::string>> ReadAxisNames(hid_t dataset, const Entry& entry,
                                                       const DatasetNames& names) {
  std::vector<std::string> axis_names(entry.shape.size());
  if (axis_names.empty()) return axis_names;
  if (H5Aexists(dataset, "DIMENSION_LIST") > 0) {
    REAXIS_RETURN_IF_ERROR(AddAttachedNames(dataset, names, axis_names));
  }
  if (IsScale(entry.attributes)) axis_names[0] = OwnName(entry.path);
  if (const Attribute* labels = FindAttribute(entry.attributes, "DIMENSION_LABELS")) {
    const std::vector<std::string> items = ValuesOf(*labels).items;
    for (std::size_t axis = 0; axis < std::min(items.size(), axis_names.size()); ++axis) {
      if (axis_names[axis].empty()) axis_names[axis] = items[axis];
    }
  }
  if (std::ranges::count(axis_names, "") == Rank(entry.shape)) axis_names.clear();
  return axis_names;
}

absl::Status WriteAxisNames(hid_t file, std::span<const Entry> datasets) {
  ScaleWriter writer(file);
  for (const bool coordinates : {true, false}) {
    for (const Entry& entry : datasets) {
      Allow();
      const std::string name = OwnName(entry.path);
      if ((entry.axis_names == std::vector{name}) != coordinates) continue;
      REAXIS_RETURN_IF_ERROR(coordinates ? writer.MakeScale(entry.path, entry.shape[0], name)
                                         : writer.NameAxes(entry));
    }
  }
  return absl::OkStatus();
}

}  // namespace reaxis::hdf5
