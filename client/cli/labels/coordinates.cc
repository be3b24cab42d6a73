#include "client/cli/labels/coordinates.h"

#include <set>

#include "absl/strings/str_split.h"
#include "core/base/status.h"
#include "core/formats/variables/values.h"

namespace reaxis::cli {

std::string_view GroupOf(std::string_view path) { return path.substr(0, path.rfind('/') + 1); }
std::string_view OwnNameOf(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::vector<std::string> NamesIn(const Attribute& attribute) {
  return absl::StrSplit(Joined(ValuesOf(attribute).items, " "), ' ', absl::SkipEmpty());
}

bool IsAxisCoordinate(std::string_view path, std::span<const std::string> axis_names) {
  return axis_names.size() == 1 && !path.empty() && axis_names[0] == OwnNameOf(path);
}

std::vector<const Member*> CoordinatesOf(const TensorFile& file) {
  std::set<std::string> named;
  const auto add_named = [&](std::string_view group, const Attributes& attributes) {
    for (const Attribute& each : attributes) {
      if (each.name != "coordinates" && each.name != "bounds" && each.name != "grid_mapping") {
        continue;
      }
      for (const std::string& name : NamesIn(each)) named.insert(Cat(group, name));
    }
  };
  for (const Group& group : file.groups) {
    add_named(group.name.empty() ? "" : group.name + "/", group.attributes);
  }
  for (const Member& member : file.members) {
    if (member.variable) add_named(GroupOf(member.name), member.variable->attributes);
  }
  std::vector<const Member*> coordinates;
  for (const Member& member : file.members) {
    if (named.contains(member.name) ||
        (member.variable && IsAxisCoordinate(member.name, member.variable->axis_names))) {
      coordinates.push_back(&member);
    }
  }
  return coordinates;
}

}  // namespace reaxis::cli
