#include "core/io/output_names.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <random>

#include "core/base/status.h"
#include "core/io/file.h"

namespace reaxis {

Names& AllNames() {
  static auto* const names = new Names;
  return *names;
}

std::string FolderOf(const std::string& path) {
  const std::filesystem::path folder = std::filesystem::path(path).parent_path();
  return folder.empty() ? "." : folder.string();
}

std::string HiddenPathBeside(const std::string& path) {
  std::random_device random;
  return Cat(FolderOf(path), "/.reaxis-", absl::Hex(random()), absl::Hex(random()));
}

std::string FollowLinks(std::filesystem::path path) {
  constexpr int kMostLinks = 40;
  std::error_code not_a_link;
  for (int i = 0; i < kMostLinks; ++i) {
    const std::filesystem::path target = std::filesystem::read_symlink(path, not_a_link);
    if (not_a_link) break;
    path = path.parent_path() / target;
  }
  return path.string();
}

absl::Status CheckReplaceable(const std::string& path) {
  struct statx facts = {};
  const bool mounted = ::statx(AT_FDCWD, path.c_str(), 0, 0, &facts) == 0 &&
                       (facts.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0;
  if (!mounted && std::filesystem::path(path).filename() != ".") return absl::OkStatus();
  return Invalid(PrintablePath(path), mounted ? " is a mount point" : " is the current folder",
                 ", and cannot be replaced whole; name a new path within a folder");
}

void SyncFolder(const std::string& path) {
  if (const auto folder = File::Open(path, O_RDONLY | O_DIRECTORY); folder.ok()) {
    ::fsync(folder->descriptor());
  }
}

}  // namespace reaxis
