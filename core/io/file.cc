#include "core/io/file.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <utility>

#include "core/base/status.h"

namespace reaxis {

std::string DescriptorPath(int descriptor) { return Cat("/proc/self/fd/", descriptor); }

absl::StatusOr<File> File::Open(const std::string& path, int flags) {
  const std::string name = PrintablePath(path);
  const int descriptor = ::open(path.c_str(), flags | O_CLOEXEC, 0666);
  if (descriptor < 0) {
    const int error = errno;
    return SystemError(Cat("cannot open ", name), error);
  }
  return File(descriptor, name);
}

absl::StatusOr<File> File::CreateSpill(const std::string& folder) {
  const std::string name = Cat("a spill file in ", PrintablePath(folder));
  int descriptor = ::open(folder.c_str(), O_TMPFILE | O_RDWR | O_EXCL | O_CLOEXEC, 0600);
  if (descriptor < 0) {
    // Some file systems lack O_TMPFILE.
    std::string path = folder + "/.reaxis-spill-XXXXXX";
    descriptor = ::mkostemp(path.data(), O_CLOEXEC);
    if (descriptor < 0) {
      const int error = errno;
      return SystemError(Cat("cannot create ", name), error);
    }
    ::unlink(path.c_str());
  }
  return File(descriptor, name);
}

File::File(File&& other) noexcept
    : descriptor_(std::exchange(other.descriptor_, -1)), name_(std::move(other.name_)) {}

File& File::operator=(File&& other) noexcept {
  std::swap(descriptor_, other.descriptor_);
  std::swap(name_, other.name_);
  return *this;
}

File::~File() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

absl::Status File::ReadAt(Index offset, std::span<std::byte> into) const {
  while (!into.empty()) {
    const ssize_t count = ::pread(descriptor_, into.data(), into.size(), offset);
    if (count == 0) return Invalid(name_, " ends before byte ", offset + std::ssize(into));
    if (count > 0) {
      into = into.subspan(count);
      offset += count;
    } else if (const int error = errno; error != EINTR) {
      return SystemError(Cat("cannot read ", name_), error);
    }
  }
  return absl::OkStatus();
}

absl::Status File::WriteAt(Index offset, std::span<const std::byte> bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = ::pwrite(descriptor_, bytes.data(), bytes.size(), offset);
    if (count >= 0) {
      bytes = bytes.subspan(count);
      offset += count;
    } else if (const int error = errno; error != EINTR) {
      return SystemError(Cat("cannot write ", name_), error);
    }
  }
  return absl::OkStatus();
}

void File::Prefetch(Index offset, Index size) const {
  ::posix_fadvise(descriptor_, offset, size, POSIX_FADV_WILLNEED);
}

void File::Discard(Index offset, Index size) const {
  ::fallocate(descriptor_, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, offset, size);
}

std::string DefaultSpillFolder() {
  const char* folder = std::getenv("TMPDIR");
  return folder != nullptr && *folder != '\0' ? folder : "/var/tmp";
}

}  // namespace reaxis
