#include "client/cli/labels/coordinates.h"

#include <set>

#include "absl/strings/str_split.h"
#include "core/base/text.h"
#include "core/formats/variables/values.h"

namespace reaxis::cli {

std::string_view GroupOf(std::string_view path) { return path.substr(0, path.rfind('/') + 1); }
std::string_view OwnNameOf(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::vector<std::string> NamesIn(const Attribute& attribute) {
  return absl::StrSplit(Joined(ValuesOf(attribute).items, " "), ' ', absl::SkipEmpty());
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
    if (member.variable == nullptr) continue;
    add_named(GroupOf(member.name), member.variable->attributes);
    const auto& axes = member.variable->axis_names;
    if (axes.size() == 1 && !member.name.empty() && axes[0] == OwnNameOf(member.name)) {
      named.insert(member.name);
    }
  }
  std::vector<const Member*> coordinates;
  for (const Member& member : file.members) {
    if (named.contains(member.name)) coordinates.push_back(&member);
  }
  return coordinates;
}

}  // namespace reaxis::cli
