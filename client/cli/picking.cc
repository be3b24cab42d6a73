#include "client/cli/picking.h"

#include <fnmatch.h>

#include <algorithm>

#include "core/base/status.h"

namespace reaxis::cli {

std::vector<const Member*> NameIndex::Match(const std::string& glob) const {
  const auto exact = std::ranges::lower_bound(sorted_, glob, {}, &Member::name);
  if (exact != sorted_.end() && (*exact)->name == glob) return {*exact};
  const std::string start = glob.substr(0, glob.find_first_of("*?[\\"));
  std::vector<const Member*> found;
  for (auto each = std::ranges::lower_bound(sorted_, start, {}, &Member::name);
       each != sorted_.end() && (*each)->name.starts_with(start); ++each) {
    if (::fnmatch(glob.c_str(), (*each)->name.c_str(), 0) == 0) found.push_back(*each);
  }
  std::ranges::sort(found);
  return found;
}

std::string ListNames(std::span<const Member> members) {
  constexpr std::size_t kMostNames = 50;
  const std::string names =
      Joined(members.first(std::min(members.size(), kMostNames)), ", ",
             [](const Member& member) { return Printable(member.name, 200); });
  if (members.size() <= kMostNames) return names.empty() ? "none" : names;
  return Cat(names, " and ", members.size() - kMostNames, " more, which reaxis info lists");
}

std::string FewNames(std::span<const Member* const> members) {
  const std::size_t shown = std::min<std::size_t>(members.size(), 5);
  return Cat(Joined(members.first(shown), ", ",
                    [](const Member* member) { return Quoted(member->name, 200); }),
             members.size() > shown ? Cat(" and ", members.size() - shown, " more") : "");
}

absl::StatusOr<std::vector<const Member*>> Pick(const TensorFile& file,
                                                std::span<const std::string> globs) {
  const std::vector<Member>& members = file.members;
  std::vector<const Member*> picked;
  if (globs.empty()) {
    picked.reserve(members.size());
    for (const Member& member : members) picked.push_back(&member);
    return picked;
  }
  if (!file.format->container && members.size() == 1 && members[0].name.empty()) {
    return Invalid("it holds one tensor, without a name, so ", Quoted(globs[0]), " picks nothing");
  }
  const NameIndex index(members);
  std::vector<bool> taken(members.size());
  for (const std::string& glob : globs) {
    // HDF5's own tools write a path from the root. That of a group stands for all it holds.
    const std::string path = glob.substr(!file.groups.empty() && glob.starts_with('/') ? 1 : 0);
    std::vector<const Member*> found = index.Match(path);
    if (found.empty() && !file.groups.empty()) found = index.Match(path + "/*");
    if (found.empty()) {
      return Invalid("no tensor matches ", Quoted(glob), "; it holds ", ListNames(members));
    }
    for (const Member* member : found) {
      if (!taken[member - members.data()]) picked.push_back(member);
      taken[member - members.data()] = true;
    }
  }
  return picked;
}

}  // namespace reaxis::cli
