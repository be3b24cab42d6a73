// The files of a store. No name leads outside its folder.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/io/file.h"

namespace reaxis {

// Holds no descriptor, so there may be any number. Safe across threads.
class StoreFolder {
 public:
  struct Entry {
    File file;
    Index size;
    std::string version;  // Changes when the file is replaced or written.
  };

  static absl::StatusOr<StoreFolder> At(const std::string& path);

  // Gives nothing if there is no such file. A link that leaves the folder is an error, as is
  // anything but a regular file.
  absl::StatusOr<std::optional<Entry>> Open(const std::string& name) const;

  // The names in one of its folders, sorted. Those of folders, and of links to them, end in "/".
  absl::StatusOr<std::vector<std::string>> List(const std::string& folder) const;

  bool IsLink(const std::string& name) const;

  // What messages call the store.
  const std::string& shown() const { return shown_; }

 private:
  std::string root_;  // Has no links, and ends in "/".
  std::string shown_;
};

}  // namespace reaxis
