#include "core/formats/libhdf5/listing.h"

#include <algorithm>
#include <map>
#include <set>

#include "core/base/status.h"
#include "core/formats/libhdf5/attributes.h"
#include "core/formats/libhdf5/scales.h"
#include "core/formats/libhdf5/storage.h"

namespace reaxis::hdf5 {
namespace {

struct Link {
  std::string name;
  H5L_type_t type;
};

// What the walk found. A dataset is described later, when the scales of its axes are known.
struct Found {
  Entry::Kind kind;
  std::string path;
  std::string remark;  // Why it is unreadable or skipped.
};

class Walk {
 public:
  explicit Walk(hid_t file) : file_(file) {}

  absl::Status Visit(const std::string& path, H5L_type_t link, int depth) {
    constexpr int kDeepest = 256;
    Allow();
    if (link != H5L_TYPE_HARD && link != H5L_TYPE_SOFT) {
      return Add(Entry::kUnreadable, path, "it is an external link, and those are not followed");
    }
    hobj_ref_t object = 0;
    H5O_type_t type = H5O_TYPE_UNKNOWN;
    if (H5Rcreate(&object, file_, Cat("/", path).c_str(), H5R_OBJECT, H5I_INVALID_HID) < 0 ||
        H5Rget_obj_type2(file_, H5R_OBJECT, &object, &type) < 0) {
      if (link == H5L_TYPE_HARD) return Check(-1, Damaged(path));
      return Add(Entry::kUnreadable, path, "it is a link to nothing within this file");
    }
    if (type == H5O_TYPE_DATASET) {
      if (link == H5L_TYPE_HARD) names_.emplace(object, path.substr(path.rfind('/') + 1));
      return Add(Entry::kContiguous, path);
    }
    if (type != H5O_TYPE_GROUP) {
      return Add(Entry::kSkipped, path, Cat(Quoted(path, 200), ", which is the name of a type"));
    }
    if (link == H5L_TYPE_SOFT || !groups_.insert(object).second) {
      return Add(Entry::kSkipped, path, Cat(Quoted(path, 200), ", a second name for a group"));
    }
    if (depth > kDeepest) return Invalid("its groups are nested more than ", kDeepest, " deep");
    REAXIS_RETURN_IF_ERROR(Add(Entry::kGroup, path));
    REAXIS_ASSIGN_OR_RETURN(const std::vector<Link> links, LinksOf(path));
    for (const Link& each : links) {
      REAXIS_RETURN_IF_ERROR(
          Visit(Cat(path, path.empty() ? "" : "/", each.name), each.type, depth + 1));
    }
    return absl::OkStatus();
  }

  const std::vector<Found>& found() const { return found_; }
  const DatasetNames& names() const { return names_; }

 private:
  static std::string Damaged(const std::string& path) {
    return Cat("it is a damaged HDF5 file, at ", Quoted(Cat("/", path), 200));
  }

  absl::Status Add(Entry::Kind kind, const std::string& path, std::string remark = "") {
    found_.push_back({kind, path, std::move(remark)});
    return absl::OkStatus();
  }

  absl::StatusOr<std::vector<Link>> LinksOf(const std::string& path) const {
    std::vector<Link> links;
    const auto add = [](hid_t, const char* name, const H5L_info_t* info, void* all) -> herr_t {
      Allow();
      static_cast<std::vector<Link>*>(all)->push_back({name, info->type});
      return 0;
    };
    REAXIS_RETURN_IF_ERROR(
        Check(H5Literate_by_name(file_, Cat("/", path).c_str(), H5_INDEX_NAME, H5_ITER_NATIVE,
                                 nullptr, add, &links, H5P_DEFAULT),
              Damaged(path)));
    std::ranges::sort(links, {}, &Link::name);
    return links;
  }

  hid_t file_;
  std::vector<Found> found_;
  std::set<hobj_ref_t> groups_;
  DatasetNames names_;
};

absl::Status Describe(hid_t file, const DatasetNames& names, Entry& entry) {
  const Handle object(H5Oopen(file, Cat("/", entry.path).c_str(), H5P_DEFAULT));
  REAXIS_RETURN_IF_ERROR(Check(object, kBadHeader));
  std::vector<std::string> skipped;
  Attributes& attributes = entry.variable.attributes;
  REAXIS_ASSIGN_OR_RETURN(attributes, ReadAttributes(object, skipped));
  if (IsBareDimension(attributes)) {
    entry.kind = Entry::kSkipped;
    return absl::OkStatus();
  }
  if (entry.kind != Entry::kGroup) {
    entry.variable.shape = ShapeOfSpace(Handle(H5Dget_space(object)));
    REAXIS_RETURN_IF_ERROR(ReadAxisNames(object, names, entry));
  }
  const bool is_scale = IsScale(attributes);
  std::erase_if(attributes,
                [&](const Attribute& each) { return IsBookkeeping(each.name, is_scale); });
  std::erase_if(skipped, [&](const std::string& name) { return IsBookkeeping(name, is_scale); });
  if (!skipped.empty()) {
    entry.skipped =
        Cat("the attribute ", Quoted(skipped[0]), " of ", Quoted(Cat("/", entry.path), 200),
            ", which is too long or is neither real numbers nor text");
  }
  if (entry.kind == Entry::kGroup) return absl::OkStatus();
  REAXIS_RETURN_IF_ERROR(DescribeStorage(object, entry));
  if (FindAttribute(attributes, "MATLAB_empty") == nullptr) return absl::OkStatus();
  entry.variable.holds_numbers = false;
  return Invalid("it is an empty MATLAB array, of which the file holds only the shape");
}

}  // namespace

absl::Status ListFile(hid_t file, absl::FunctionRef<void(const Entry&)> take) {
  Walk walk(file);
  REAXIS_RETURN_IF_ERROR(walk.Visit("", H5L_TYPE_HARD, 0));
  for (const auto& [kind, path, remark] : walk.found()) {
    Allow();
    Entry entry = {kind, path};
    (kind == Entry::kUnreadable ? entry.error : entry.skipped) = remark;
    const absl::Status status =
        remark.empty() ? Describe(file, walk.names(), entry) : absl::OkStatus();
    if (!status.ok() && kind == Entry::kGroup) {
      entry.skipped =
          Cat("what ", Quoted(Cat("/", path), 200), " says of itself: ", status.message());
    } else if (!status.ok()) {
      entry.kind = Entry::kUnreadable;
      entry.error = std::string(status.message());
    }
    take(entry);
  }
  return absl::OkStatus();
}

}  // namespace reaxis::hdf5
