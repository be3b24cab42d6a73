#include "core/io/output_tree.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <vector>

#include "core/base/status.h"
#include "core/io/output_names.h"

namespace reaxis {
namespace {

namespace fs = std::filesystem;

// Hidden folders end in this, so that a later run can tell those of its own output.
std::string HiddenEnding(const std::string& path) {
  constexpr std::size_t kLongestName = 200;
  return Cat("-", fs::path(path).filename().string().substr(0, kLongestName), ".part");
}

absl::Status CheckTarget(const std::string& path, const std::string& shown,
                         OutputTree::Check may_replace) {
  std::error_code error;
  if (!fs::exists(path, error)) return absl::OkStatus();
  if (!fs::is_directory(path, error)) {
    return Invalid(shown, " already exists, and is no folder; name another output");
  }
  if (::access(path.c_str(), W_OK) != 0) return SystemError(Cat("cannot write ", shown), errno);
  return fs::is_empty(path, error) ? absl::OkStatus() : may_replace(path);
}

void RemoveLeftovers(const std::string& path) {
  std::error_code error;
  std::vector<std::string> found;
  for (fs::directory_iterator each(FolderOf(path), error), end; each != end;
       each.increment(error)) {
    const std::string name = each->path().filename();
    const std::size_t ending = name.find('-', std::string_view(".reaxis-").size());
    if (name.starts_with(".reaxis-") && ending != name.npos &&
        name.substr(ending) == HiddenEnding(path)) {
      found.push_back(each->path());
    }
  }
  for (const std::string& leftover : found) {
    const auto folder = File::Open(leftover, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
    if (!folder.ok() || ::flock(folder->descriptor(), LOCK_EX | LOCK_NB) != 0) continue;
    // A writer on another machine may hold a lock that we cannot see. The rename makes it fail,
    // where a removal alone might let it finish with files missing.
    const std::string doomed = HiddenPathBeside(path) + HiddenEnding(path);
    if (::rename(leftover.c_str(), doomed.c_str()) == 0) fs::remove_all(doomed, error);
  }
}

// Leaves what `path` named, if anything, at `hidden`. Returns an errno value.
int Exchange(const std::string& hidden, const std::string& path) {
  if (::rename(hidden.c_str(), path.c_str()) == 0) return 0;
  if (errno != ENOTEMPTY && errno != EEXIST) return errno;
  if (::renameat2(AT_FDCWD, hidden.c_str(), AT_FDCWD, path.c_str(), RENAME_EXCHANGE) == 0) return 0;
  if (errno != EINVAL && errno != ENOSYS) return errno;
  // Network file systems cannot exchange, and leave the name missing for a moment.
  const std::string old = HiddenPathBeside(path);
  if (::rename(path.c_str(), old.c_str()) != 0) return errno;
  const int error = ::rename(hidden.c_str(), path.c_str()) == 0 ? 0 : errno;
  std::ignore = ::rename(old.c_str(), (error == 0 ? hidden : path).c_str());
  return error;
}

}  // namespace

absl::StatusOr<std::unique_ptr<OutputTree>> OutputTree::Create(const std::string& path,
                                                               Check may_replace) {
  const auto trim = [](const std::string& text) {
    return text.substr(0, std::max<std::size_t>(text.find_last_not_of('/') + 1, 1));
  };
  const std::string real_path = trim(FollowLinks(trim(path)));
  const std::string shown = PrintablePath(trim(path));
  REAXIS_RETURN_IF_ERROR(CheckTarget(real_path, shown, may_replace));
  REAXIS_RETURN_IF_ERROR(CheckReplaceable(real_path));
  RemoveLeftovers(real_path);

  Names& names = AllNames();
  const std::scoped_lock lock(names.mutex);
  const std::string hidden = HiddenPathBeside(real_path) + HiddenEnding(real_path);
  if (::mkdir(hidden.c_str(), 0777) != 0) {
    const int error = errno;
    return SystemError(Cat("cannot create ", shown), error);
  }
  names.hidden.insert(hidden);
  REAXIS_ASSIGN_OR_RETURN(File folder, File::Open(hidden, O_RDONLY | O_DIRECTORY));
  ::flock(folder.descriptor(), LOCK_EX);
  if (struct stat old = {}; ::stat(real_path.c_str(), &old) == 0) {
    // Best effort, as for a file.
    std::ignore = ::fchown(folder.descriptor(), -1, old.st_gid);
    ::fchmod(folder.descriptor(), (old.st_mode & 07777) | S_IRWXU);
  }
  return std::unique_ptr<OutputTree>(
      new OutputTree(real_path, shown, hidden, std::move(folder), may_replace));
}

// After a commit, this removes the folder that was replaced.
OutputTree::~OutputTree() {
  Names& names = AllNames();
  const std::scoped_lock lock(names.mutex);
  std::error_code ignored;
  fs::remove_all(hidden_, ignored);
  names.hidden.erase(hidden_);
}

absl::StatusOr<File> OutputTree::Open(const std::string& name) {
  const std::string shown = Cat(shown_, "/", PrintablePath(name));
  const int root = folder_.descriptor();
  const auto open = [&] {
    return ::openat(root, name.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  };
  // With the lock, no file appears in a folder that is being abandoned.
  const std::scoped_lock lock(AllNames().mutex);
  int descriptor = open();
  if (descriptor < 0 && errno == ENOENT) {
    bool has_folders = true;
    for (std::size_t end = 0; has_folders && (end = name.find('/', end + 1)) != name.npos;) {
      has_folders = ::mkdirat(root, name.substr(0, end).c_str(), 0777) == 0 || errno == EEXIST;
    }
    if (has_folders) descriptor = open();
  }
  if (descriptor < 0) {
    const int error = errno;
    return SystemError(Cat("cannot create ", shown), error);
  }
  return File(descriptor, shown);
}

bool OutputTree::Has(const std::string& name) const {
  return ::faccessat(folder_.descriptor(), name.c_str(), F_OK, 0) == 0 || errno != ENOENT;
}

absl::Status OutputTree::Edit(const std::string& name,
                              absl::FunctionRef<absl::Status(const File&, Index)> edit) {
  REAXIS_ASSIGN_OR_RETURN(const File file, Open(name));
  const Index size = ::lseek(file.descriptor(), 0, SEEK_END);
  if (size < 0) return SystemError(Cat("cannot write ", file.name()), errno);
  REAXIS_RETURN_IF_ERROR(edit(file, size));
  sync_.Changed(name, ::lseek(file.descriptor(), 0, SEEK_END) - size);
  for (std::size_t end = 0; size == 0 && (end = name.find('/', end + 1)) != name.npos;) {
    sync_.Changed(name.substr(0, end), 0);
  }
  return absl::OkStatus();
}

absl::Status OutputTree::Add(const std::string& name, std::span<const std::byte> bytes) {
  return Edit(name, [&](const File& file, Index /*size*/) { return file.WriteAt(0, bytes); });
}

absl::Status OutputTree::Commit() {
  if (const int error = sync_.Finish(); error != 0) {
    return SystemError(Cat("cannot write ", shown_), error);
  }
  REAXIS_RETURN_IF_ERROR(CheckTarget(path_, shown_, may_replace_));
  Names& names = AllNames();
  const std::scoped_lock lock(names.mutex);
  if (const int error = Exchange(hidden_, path_); error != 0) {
    return SystemError(Cat("cannot create ", shown_), error);
  }
  names.committed = true;
  SyncFolder(FolderOf(path_));
  return absl::OkStatus();
}

}  // namespace reaxis
