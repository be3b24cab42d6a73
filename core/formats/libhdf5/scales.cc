#include "core/formats/libhdf5/scales.h"

#include <hdf5_hl.h>

#include <algorithm>
#include <set>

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

// None if the object lacks the attribute.
std::vector<int> DimensionIds(hid_t object, const char* name) {
  const Handle attribute(H5Aopen(object, name, H5P_DEFAULT));
  const Index count = H5Sget_simple_extent_npoints(Handle(H5Aget_space(attribute)));
  if (count < 1 || count > H5S_MAX_RANK) return {};
  std::vector<int> ids(count);
  if (H5Aread(attribute, H5T_NATIVE_INT, ids.data()) < 0) ids.clear();
  return ids;
}

// Nothing can be attached to a scale, so netCDF numbers the dimensions of one that has several.
void AddNumberedNames(hid_t scale, const DatasetNames& names,
                      std::vector<std::string>& axis_names) {
  const std::vector<int> ids = DimensionIds(scale, "_Netcdf4Coordinates");
  if (ids.size() != axis_names.size()) return;
  for (const auto& [object, name] : names) {
    Allow();
    const Handle other(H5Rdereference2(scale, H5P_DEFAULT, H5R_OBJECT, &object));
    if (H5Aexists(other, "CLASS") <= 0) continue;
    const std::vector<int> own = DimensionIds(other, "_Netcdf4Dimid");
    for (std::size_t axis = 0; axis < ids.size(); ++axis) {
      if (own == std::vector{ids[axis]}) axis_names[axis] = name;
    }
  }
}

class ScaleWriter {
 public:
  explicit ScaleWriter(hid_t file) : file_(file) {}

  absl::Status MakeScale(const std::string& path, Index extent, const std::string& name) {
    const Handle dataset(H5Dopen2(file_, path.c_str(), H5P_DEFAULT));
    extents_[path] = extent;
    return Check(H5DSset_scale(dataset, name.c_str()), Failure(path));
  }

  absl::Status NameAxes(const NamedAxes& axes) {
    const auto& [path, shape, names, naming] = axes;
    std::vector<std::string> scales(shape.size());
    for (std::size_t axis = 0; naming != Variable::kLabels && axis < shape.size(); ++axis) {
      REAXIS_ASSIGN_OR_RETURN(scales[axis], FindOrMake(path, names[axis], shape[axis]));
    }
    // netCDF wants a scale on every axis or on none.
    const bool attaches = std::ranges::count(scales, "") == 0;
    const std::string now = moved_.contains(path) ? MovedPath(path) : path;
    const Handle dataset(H5Dopen2(file_, now.c_str(), H5P_DEFAULT));
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      if (attaches) {
        const Handle scale(H5Dopen2(file_, scales[axis].c_str(), H5P_DEFAULT));
        REAXIS_RETURN_IF_ERROR(Check(H5DSattach_scale(dataset, scale, axis), Failure(path)));
      }
      if (names[axis].empty() || (attaches && naming == Variable::kDimensions)) continue;
      REAXIS_RETURN_IF_ERROR(
          Check(H5DSset_label(dataset, axis, names[axis].c_str()), Failure(path)));
    }
    return absl::OkStatus();
  }

 private:
  static std::string Failure(const std::string& path) {
    return Cat("cannot record the axis names of ", Quoted(path));
  }

  static std::string MovedPath(const std::string& path) {
    return Cat(ParentOf(path), kNotCoordinatePrefix, OwnName(path));
  }

  // Frees a name for a dimension, if it is that of a dataset which is no scale.
  bool MoveAside(const std::string& path) {
    if (extents_.contains(path) || !Handle(H5Dopen2(file_, path.c_str(), H5P_DEFAULT)).ok() ||
        H5Lmove(file_, path.c_str(), file_, MovedPath(path).c_str(), H5P_DEFAULT, H5P_DEFAULT) <
            0) {
      return false;
    }
    moved_.insert(path);
    return true;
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
    std::string path = ParentOf(user) + name;
    if (H5Lexists(file_, path.c_str(), H5P_DEFAULT) != 0 && !MoveAside(path)) return "";
    const Handle creation = CreationList(H5P_DATASET_CREATE);
    const Handle made(H5Dcreate2(file_, path.c_str(), H5T_IEEE_F32BE, SpaceOfShape({extent}),
                                 H5P_DEFAULT, creation, H5P_DEFAULT));
    REAXIS_RETURN_IF_ERROR(
        MakeScale(path, extent, Cat(kBareDimension, absl::Dec(extent, absl::kSpacePad10))));
    return path;
  }

  hid_t file_;
  std::map<std::string, Index> extents_;  // Of the scales, by their paths.
  std::set<std::string> moved_;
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

absl::Status ReadAxisNames(hid_t dataset, const DatasetNames& names, Entry& entry) {
  Variable& variable = entry.variable;
  std::vector<std::string> scales(variable.shape.size());
  if (scales.empty()) return absl::OkStatus();
  if (H5Aexists(dataset, "DIMENSION_LIST") > 0) {
    REAXIS_RETURN_IF_ERROR(AddAttachedNames(dataset, names, scales));
  }
  if (IsScale(variable.attributes)) {
    if (scales.size() > 1) AddNumberedNames(dataset, names, scales);
    scales[0] = OwnName(entry.path);
  }
  const Attribute* labels = FindAttribute(variable.attributes, "DIMENSION_LABELS");
  variable.axis_names = labels != nullptr ? ValuesOf(*labels).items : scales;
  variable.axis_names.resize(scales.size());
  variable.naming = labels != nullptr ? Variable::kBoth : Variable::kDimensions;
  for (std::size_t axis = 0; axis < scales.size(); ++axis) {
    std::string& name = variable.axis_names[axis];
    if (name.empty()) name = scales[axis];
    if (!scales[axis].empty() && name != scales[axis]) variable.naming = Variable::kLabels;
  }
  const auto are_empty = [](const std::vector<std::string>& all) {
    return std::ranges::all_of(all, &std::string::empty);
  };
  if (are_empty(scales)) variable.naming = Variable::kLabels;
  if (are_empty(variable.axis_names)) variable.axis_names.clear();
  return absl::OkStatus();
}

absl::Status WriteAxisNames(hid_t file, std::span<const NamedAxes> datasets) {
  ScaleWriter writer(file);
  for (const bool coordinates : {true, false}) {
    for (const NamedAxes& axes : datasets) {
      Allow();
      const std::string name = OwnName(axes.path);
      const bool is_scale = axes.naming != Variable::kLabels && axes.names == std::vector{name};
      if (is_scale != coordinates) continue;
      REAXIS_RETURN_IF_ERROR(is_scale ? writer.MakeScale(axes.path, axes.shape[0], name)
                                      : writer.NameAxes(axes));
    }
  }
  return absl::OkStatus();
}

}  // namespace reaxis::hdf5
