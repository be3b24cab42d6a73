#include "core/io/output.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <mutex>

#include "core/base/status.h"
#include "core/io/output_names.h"
#include "core/io/pipe.h"

namespace reaxis {

namespace fs = std::filesystem;

bool Output::IsStream(const std::string& path) {
  if (path == "-" || path == "/dev/stdout" || path.starts_with("/dev/fd/") ||
      path.starts_with("/proc/self/fd/")) {
    return true;
  }
  std::error_code unknown;
  return fs::is_other(path, unknown);
}

absl::StatusOr<std::unique_ptr<Output>> Output::Create(const std::string& path) {
  if (IsStream(path)) {
    REAXIS_ASSIGN_OR_RETURN(File file, path == "-" || path == "/dev/stdout"
                                           ? DuplicateStream(STDOUT_FILENO, "standard output")
                                           : File::Open(path, O_WRONLY | O_APPEND | O_NOCTTY));
    return std::unique_ptr<Output>(new Output(std::move(file)));
  }
  const std::string real_path = FollowLinks(path);
  const std::string failure = Cat("cannot write ", PrintablePath(path));
  struct stat old = {};
  const bool replaces = ::stat(real_path.c_str(), &old) == 0;
  if (!replaces && errno != ENOENT) return SystemError(failure, errno);
  if (path.ends_with('/') || S_ISDIR(old.st_mode)) return SystemError(failure, EISDIR);
  REAXIS_RETURN_IF_ERROR(CheckReplaceable(real_path));
  // A rename would replace a file that is protected against writing, so that is checked here.
  if (replaces && ::access(real_path.c_str(), W_OK) != 0) return SystemError(failure, errno);
  REAXIS_ASSIGN_OR_RETURN(auto output, CreateBeside(real_path, PrintablePath(path)));
  if (replaces) {
    // Best effort: a member of the group may keep that, but only root may give a file away, and
    // some file systems have no modes.
    std::ignore = ::fchown(output->file_.descriptor(), -1, old.st_gid);
    std::ignore = ::fchown(output->file_.descriptor(), old.st_uid, -1);
    ::fchmod(output->file_.descriptor(), old.st_mode & 0777);
  }
  return output;
}

absl::StatusOr<std::unique_ptr<Output>> Output::CreateBeside(const std::string& path,
                                                             std::string shown_name) {
  Names& names = AllNames();
  const std::scoped_lock lock(names.mutex);
  std::string hidden_path;
  int descriptor = ::open(FolderOf(path).c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0666);
  if (descriptor >= 0 && ::access(DescriptorPath(descriptor).c_str(), F_OK) != 0) {
    ::close(std::exchange(descriptor, -1));  // Without /proc it could never be given a name.
  }
  if (descriptor < 0) {
    hidden_path = HiddenPathBeside(path);
    descriptor = ::open(hidden_path.c_str(), O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, 0666);
    if (descriptor < 0) {
      const int error = errno;
      return SystemError(Cat("cannot create ", shown_name), error);
    }
    names.hidden.insert(hidden_path);
  }
  std::unique_ptr<Output> output(new Output(File(descriptor, std::move(shown_name))));
  output->path_ = path;
  output->hidden_path_ = std::move(hidden_path);
  return output;
}

Output::~Output() {
  if (hidden_path_.empty()) return;
  Names& names = AllNames();
  const std::scoped_lock lock(names.mutex);
  ::unlink(hidden_path_.c_str());
  names.hidden.erase(hidden_path_);
}

bool Output::is_terminal() const { return ::isatty(file_.descriptor()) != 0; }

absl::Status Output::Reserve(Index size) {
  if (!seekable() || size == 0) return absl::OkStatus();
  // A failing fallocate first takes all the room there is, from other programs too.
  REAXIS_RETURN_IF_ERROR(CheckRoom(file_, size));
  if (::fallocate(file_.descriptor(), 0, 0, size) == 0) return absl::OkStatus();
  const int error = errno;
  if (error != ENOSPC && error != EDQUOT && error != EFBIG) return absl::OkStatus();
  return SystemError(Cat("cannot write ", FormatBytes(size), " to ", file_.name()), error);
}

absl::Status Output::WriteAt(Index offset, std::span<const std::byte> bytes) {
  if (bytes.empty()) return absl::OkStatus();
  REAXIS_CHECK(seekable() || offset == end_);
  end_ = std::max(end_, offset + std::ssize(bytes));
  if (!seekable()) {
    REAXIS_RETURN_IF_ERROR(WritePipe(file_, AsBytes(std::exchange(held_back_, {}))));
    return WritePipe(file_, bytes);
  }

  REAXIS_RETURN_IF_ERROR(file_.WriteAt(offset, bytes));
  writeback_.Wrote(offset, std::ssize(bytes));
  return absl::OkStatus();
}

absl::Status Output::Append(std::string_view text) {
  constexpr std::size_t kLongestHeld = std::size_t{64} << 10;
  if (seekable() || end_ > 0 || text.size() > kLongestHeld) return WriteAt(end_, AsBytes(text));
  held_back_ = text;
  end_ = std::ssize(text);
  return absl::OkStatus();
}

absl::Status Output::MoveTo(const std::string& path) {
  const std::string failure = Cat("cannot create ", file_.name());
  if (hidden_path_.empty()) {
    const std::string unnamed = file_.path();
    const auto link = [&](const std::string& to) {
      return ::linkat(AT_FDCWD, unnamed.c_str(), AT_FDCWD, to.c_str(), AT_SYMLINK_FOLLOW) == 0;
    };
    if (link(path)) return absl::OkStatus();
    // Only a rename can replace a file.
    hidden_path_ = HiddenPathBeside(path);
    if (!link(hidden_path_)) return SystemError(failure, errno);
    AllNames().hidden.insert(hidden_path_);
  }
  if (::rename(hidden_path_.c_str(), path.c_str()) != 0) return SystemError(failure, errno);
  AllNames().hidden.erase(std::exchange(hidden_path_, ""));
  return absl::OkStatus();
}

absl::Status Output::Commit() {
  if (!seekable()) return WritePipe(file_, AsBytes(std::exchange(held_back_, {})));
  REAXIS_RETURN_IF_ERROR(writeback_.Sync(end_));
  Names& names = AllNames();
  const std::scoped_lock lock(names.mutex);
  REAXIS_RETURN_IF_ERROR(MoveTo(path_));
  names.committed = true;
  SyncFolder(FolderOf(path_));
  return absl::OkStatus();
}

absl::Status WriteSeekably(Output& output, SpoolSpace& space,
                           absl::FunctionRef<absl::Status(ByteWriter&, const ReadBack&)> write) {
  if (output.seekable()) return write(output, std::bind_front(&Output::ReadAt, &output));
  Spool whole(space);
  REAXIS_RETURN_IF_ERROR(write(whole, std::bind_front(&Spool::Read, &whole)));
  return CopyStore(whole, output, 0, {});
}

absl::StatusOr<OutputFolder> OutputFolder::Create(const std::string& path) {
  OutputFolder folder;
  folder.path_ = FollowLinks(path.substr(0, path.find_last_not_of('/') + 1));
  std::error_code error;
  if (fs::exists(path, error) && !(fs::is_directory(path, error) && fs::is_empty(path, error))) {
    return Invalid(PrintablePath(path), " already exists; name a new folder");
  }
  REAXIS_RETURN_IF_ERROR(CheckReplaceable(folder.path_));
  return folder;
}

absl::StatusOr<Output*> OutputFolder::Add(const std::string& name) {
  REAXIS_CHECK(name.find('/') == std::string::npos);
  REAXIS_ASSIGN_OR_RETURN(auto output,
                          Output::CreateBeside(path_, PrintablePath(Cat(path_, "/", name))));
  return files_.emplace_back(name, std::move(output)).second.get();
}

absl::Status OutputFolder::Commit() {
  for (const auto& [name, output] : files_) {
    REAXIS_RETURN_IF_ERROR(output->writeback_.Sync(output->end_));
  }
  Names& names = AllNames();
  const std::scoped_lock lock(names.mutex);
  const std::string hidden = HiddenPathBeside(path_);
  const std::string failure = Cat("cannot create ", PrintablePath(path_));
  if (::mkdir(hidden.c_str(), 0777) != 0) return SystemError(failure, errno);
  absl::Status status;
  for (const auto& [name, output] : files_) status.Update(output->MoveTo(Cat(hidden, "/", name)));
  SyncFolder(hidden);
  if (status.ok() && ::rename(hidden.c_str(), path_.c_str()) != 0) {
    status = SystemError(failure, errno);
  }
  if (!status.ok()) {
    std::error_code ignored;
    fs::remove_all(hidden, ignored);
    return status;
  }
  names.committed = true;
  SyncFolder(FolderOf(path_));
  return absl::OkStatus();
}

bool AbandonOutputs() {
  Names& names = AllNames();
  std::unique_lock lock(names.mutex);
  if (names.committed) return false;
  std::error_code ignored;
  for (const std::string& path : names.hidden) fs::remove_all(path, ignored);
  lock.release();
  return true;
}

}  // namespace reaxis
