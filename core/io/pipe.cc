#include "core/io/pipe.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <vector>

#include "core/base/status.h"

namespace reaxis {
namespace {

// A parent process may have left the descriptor non-blocking.
void AwaitPipe(const File& pipe, std::int16_t event) {
  pollfd wanted = {pipe.descriptor(), event, 0};
  ::poll(&wanted, 1, -1);
}

}  // namespace

absl::StatusOr<File> DuplicateStream(int descriptor, std::string name) {
  const int copy = ::fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  if (copy < 0) return SystemError(name, errno);
  // The default of 64 KiB switches between the two processes sixteen times as often.
  ::fcntl(copy, F_SETPIPE_SZ, 1 << 20);
  return File(copy, std::move(name));
}

absl::StatusOr<Index> ReadPipe(const File& pipe, std::span<std::byte> into) {
  Index total = 0;
  while (total < std::ssize(into)) {
    const ssize_t count = ::read(pipe.descriptor(), into.data() + total, into.size() - total);
    if (count == 0) break;
    if (count > 0) {
      total += count;
    } else if (const int error = errno; error == EAGAIN) {
      AwaitPipe(pipe, POLLIN);
    } else if (error != EINTR) {
      return SystemError(Cat("cannot read ", pipe.name()), error);
    }
  }
  return total;
}

absl::Status WritePipe(const File& pipe, std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(pipe.descriptor(), bytes.data(), bytes.size());
    if (count >= 0) {
      bytes = bytes.subspan(count);
    } else if (const int error = errno; error == EAGAIN) {
      AwaitPipe(pipe, POLLOUT);
    } else if (error != EINTR) {
      return SystemError(Cat("cannot write ", pipe.name()), error);
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string> ReadSmallFile(const std::string& path) {
  // A system's whole bundle of root certificates takes about a quarter of this.
  constexpr Index kLargest = Index{1} << 20;
  std::vector<char> room(kLargest + 1);
  const absl::StatusOr<File> file = File::Open(path, O_RDONLY);
  const absl::StatusOr<Index> count =
      file.ok() ? ReadPipe(*file, std::as_writable_bytes(std::span(room))) : file.status();
  if (!count.ok()) return Invalid(count.status().message());
  if (*count > kLargest) return Invalid(file->name(), " is larger than ", FormatBytes(kLargest));
  return std::string(room.data(), *count);
}

}  // namespace reaxis
