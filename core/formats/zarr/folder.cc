#include "core/formats/zarr/folder.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>

#include "core/base/status.h"

namespace reaxis {
namespace {

namespace fs = std::filesystem;

// Follows no link below `root`. Gives an errno value, which is 0 if `file` is open.
int OpenWithoutLinks(const std::string& root, const std::string& name, File& file) {
  file = File(::open(root.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC), "");
  if (file.descriptor() < 0) return errno == ENOENT ? ESTALE : errno;
  for (std::size_t start = 0, end = 0; end != name.npos; start = end + 1) {
    end = name.find('/', start);
    // Opening a pipe would wait for a writer.
    const int flags = end == name.npos ? O_RDONLY | O_NONBLOCK | O_NOCTTY : O_PATH | O_DIRECTORY;
    const int next = ::openat(file.descriptor(), name.substr(start, end - start).c_str(),
                              flags | O_NOFOLLOW | O_CLOEXEC);
    if (next < 0) return errno;
    file = File(next, end == name.npos ? PrintablePath(name) : "");
  }
  return 0;
}

}  // namespace

absl::StatusOr<StoreFolder> StoreFolder::At(const std::string& path) {
  std::error_code error;
  StoreFolder folder;
  folder.root_ = fs::canonical(path, error) / "";
  folder.shown_ = PrintablePath(path.substr(0, path.find_last_not_of('/') + 1));
  if (error) return SystemError(Cat("cannot open ", folder.shown_), error.value());
  return folder;
}

absl::StatusOr<std::optional<StoreFolder::Entry>> StoreFolder::Open(const std::string& name) const {
  File file(-1, "");
  int error = OpenWithoutLinks(root_, name, file);
  if (error == ENOENT) return std::nullopt;
  if (error == ELOOP || error == ENOTDIR) {
    std::error_code unresolved;
    const std::string real = fs::weakly_canonical(root_ + name, unresolved);
    if (!unresolved && !real.starts_with(root_)) {
      return Invalid("it lies behind a link that leads outside the store");
    }
    if (!unresolved) error = OpenWithoutLinks(root_, real.substr(root_.size()), file);
    if (error == ELOOP) return Invalid("it lies behind a link that leads nowhere");
  }
  struct stat facts = {};
  if (error == 0 && ::fstat(file.descriptor(), &facts) != 0) error = errno;
  if (error != 0) return SystemError("it cannot be opened", error);
  if (!S_ISREG(facts.st_mode)) return Invalid("it is not a regular file");
  return Entry{std::move(file), facts.st_size,
               Cat(facts.st_ino, " ", facts.st_mtim.tv_sec, " ", facts.st_mtim.tv_nsec)};
}

absl::StatusOr<std::vector<std::string>> StoreFolder::List(const std::string& folder) const {
  std::vector<std::string> names;
  std::error_code error;
  for (fs::directory_iterator each(root_ + folder, error), end; !error && each != end;
       each.increment(error)) {
    std::error_code unknown;
    names.push_back(Cat(each->path().filename().string(), each->is_directory(unknown) ? "/" : ""));
  }
  if (error) return SystemError(Cat("cannot list ", Quoted(folder)), error.value());
  std::ranges::sort(names);
  return names;
}

bool StoreFolder::IsLink(const std::string& name) const {
  std::error_code unknown;
  return fs::is_symlink(root_ + name.substr(0, name.find_last_not_of('/') + 1), unknown);
}

}  // namespace reaxis
