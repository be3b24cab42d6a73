// Which tensors of a file a command works on: --tensor, --exclude and --only.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/formats/format.h"

namespace reaxis::cli {

// Finds members by a name or a glob, without going through all of them for each.
class NameIndex {
 public:
  explicit NameIndex(std::span<const Member> members) : sorted_(SortedByName(members)) {}

  // In the order of the file. A name such as "w[0]" is also a glob, of something else, so it is
  // first taken as it is.
  std::vector<const Member*> Match(const std::string& glob) const;

 private:
  std::vector<const Member*> sorted_;
};

// The first few names, for a message.
std::string ListNames(std::span<const Member> members);

// The same, in quotes, for a note of one line.
std::string FewNames(std::span<const Member* const> members);

// The members that the globs match, in the order of the globs. No globs pick every member.
absl::StatusOr<std::vector<const Member*>> Pick(const TensorFile& file,
                                                std::span<const std::string> globs);

}  // namespace reaxis::cli
