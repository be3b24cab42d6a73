#include "wire/stalled_connections.h"

#include <dirent.h>
#include <fcntl.h>
#include <netdb.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "core/base/text.h"
#include "core/io/file.h"

namespace reaxis::wire {
namespace {

using Clock = std::chrono::steady_clock;

// A peer that is reading makes room far sooner than this.
constexpr std::chrono::milliseconds kBlockedAfter{200};

// Whether `socket` is a connection with `peer`.
bool ConnectsTo(int socket, const std::string& peer) {
  sockaddr_storage name{};
  socklen_t length = sizeof(name);
  auto* generic = reinterpret_cast<sockaddr*>(&name);
  if (::getpeername(socket, generic, &length) != 0) return false;
  if (name.ss_family == AF_UNIX) {
    constexpr std::string_view kScheme = "unix:";
    const char* path = reinterpret_cast<const sockaddr_un*>(&name)->sun_path;
    if (!peer.starts_with(kScheme) || peer == kScheme) {
      return peer.starts_with("unix") && *path == '\0';
    }
    std::error_code unknown;
    return std::filesystem::equivalent(path, peer.substr(kScheme.size()), unknown);
  }
  char host[NI_MAXHOST];
  char port[NI_MAXSERV];
  if (::getnameinfo(generic, length, host, sizeof(host), port, sizeof(port),
                    NI_NUMERICHOST | NI_NUMERICSERV) != 0) {
    return false;
  }
  // gRPC writes "ipv4:1.2.3.4:5", also for a mapped address, or "ipv6:%5B::1%5D:5".
  std::string_view plain = host;
  if (plain.starts_with("::ffff:")) plain.remove_prefix(7);
  return absl::StrReplaceAll(
             peer, {{"ipv4:", ""}, {"ipv6:", ""}, {"%5B", ""}, {"%5D", ""}, {"%25", "%"}}) ==
         Cat(plain, ":", port);
}

// Duplicates, which stay the same sockets even if gRPC closes its own meanwhile.
std::vector<File> FindConnections(const std::set<std::string>& peers) {
  std::vector<File> found;
  DIR* folder = ::opendir("/proc/self/fd");
  if (folder == nullptr) return found;
  while (const dirent* entry = ::readdir(folder)) {
    int descriptor = 0;
    if (!absl::SimpleAtoi(entry->d_name, &descriptor) || descriptor <= STDERR_FILENO) continue;
    const auto is_wanted = [&](int socket) {
      return std::ranges::any_of(peers,
                                 [&](const std::string& peer) { return ConnectsTo(socket, peer); });
    };
    const auto is_ours = [&](const File& file) { return file.descriptor() == descriptor; };
    // Closing a duplicate of any other file would release the program's locks on it.
    if (std::ranges::any_of(found, is_ours) || !is_wanted(descriptor)) continue;
    File copy(::fcntl(descriptor, F_DUPFD_CLOEXEC, 0), "socket");
    if (is_wanted(copy.descriptor())) found.push_back(std::move(copy));
  }
  ::closedir(folder);
  return found;
}

}  // namespace

void CloseBlockedConnections(const std::set<std::string>& peers) {
  const std::vector<File> connections = FindConnections(peers);
  std::vector<pollfd> blocked;
  blocked.reserve(connections.size());
  for (const File& connection : connections) blocked.push_back({connection.descriptor(), POLLOUT});
  for (const auto end = Clock::now() + kBlockedAfter; !blocked.empty() && Clock::now() < end;) {
    ::poll(blocked.data(), blocked.size(), 10);
    std::erase_if(blocked, [](const pollfd& entry) { return entry.revents != 0; });
  }
  for (const pollfd& entry : blocked) {
    // Lingering would leave the kernel holding the unsent bytes.
    const linger reset{1, 0};
    ::setsockopt(entry.fd, SOL_SOCKET, SO_LINGER, &reset, sizeof(reset));
    ::shutdown(entry.fd, SHUT_RDWR);
  }
}

}  // namespace reaxis::wire
