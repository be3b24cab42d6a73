#include "server/sockets.h"

#include <dirent.h>
#include <fcntl.h>
#include <netdb.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <memory>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "core/base/status.h"
#include "core/io/file.h"
#include "server/clock.h"

namespace reaxis::server {
namespace {

// A caller that is reading makes room far sooner than this.
constexpr std::chrono::milliseconds kBlockedAfter{200};

File OpenSocket(int family) {
  return {::socket(family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), "socket"};
}

// Each gives an errno value, or 0.
int TryPath(const std::string& path) {
  sockaddr_un name{.sun_family = AF_UNIX};
  path.copy(name.sun_path, sizeof(name.sun_path) - 1);
  const auto* generic = reinterpret_cast<const sockaddr*>(&name);
  const File probe = OpenSocket(AF_UNIX);
  if (struct stat status{}; ::stat(path.c_str(), &status) == 0) {
    if (!S_ISSOCK(status.st_mode)) return EEXIST;
    // A killed server leaves a socket that refuses connections.
    const bool stale =
        ::connect(probe.descriptor(), generic, sizeof(name)) != 0 && errno == ECONNREFUSED;
    return stale ? 0 : EADDRINUSE;
  }
  if (::bind(probe.descriptor(), generic, sizeof(name)) != 0) return errno;
  ::unlink(path.c_str());
  return 0;
}

int TryPorts(const addrinfo* addresses) {
  int result = EADDRNOTAVAIL;
  for (; addresses != nullptr; addresses = addresses->ai_next) {
    const File probe = OpenSocket(addresses->ai_family);
    const int on = 1;
    ::setsockopt(probe.descriptor(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on));
    if (::bind(probe.descriptor(), addresses->ai_addr, addresses->ai_addrlen) == 0) {
      result = 0;
    } else if (errno == EADDRINUSE || errno == EACCES) {
      return errno;
    }
  }
  return result;
}

// Whether `socket` is a connection that gRPC accepted from `peer`.
bool ConnectsTo(int socket, const std::string& peer) {
  sockaddr_storage name{};
  socklen_t length = sizeof(name);
  auto* generic = reinterpret_cast<sockaddr*>(&name);
  if (::getpeername(socket, generic, &length) != 0) return false;
  if (name.ss_family == AF_UNIX) return peer.starts_with("unix");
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
    File copy(::fcntl(descriptor, F_DUPFD_CLOEXEC, 0), "socket");
    const auto matches = [&](const std::string& peer) {
      return ConnectsTo(copy.descriptor(), peer);
    };
    const auto is_ours = [&](const File& file) { return file.descriptor() == descriptor; };
    if (std::ranges::none_of(found, is_ours) && std::ranges::any_of(peers, matches)) {
      found.push_back(std::move(copy));
    }
  }
  ::closedir(folder);
  return found;
}

}  // namespace

absl::Status CheckFree(const wire::Address& address) {
  const std::string what = Cat("cannot listen on ", address);
  int error = 0;
  if (address.is_unix()) {
    error = TryPath(address.path);
  } else {
    const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
    addrinfo* found = nullptr;
    const int failure =
        ::getaddrinfo(address.host.c_str(), Cat(address.port).c_str(), &hints, &found);
    if (failure != 0) return Invalid(what, ": ", ::gai_strerror(failure));
    error = TryPorts(found);
    ::freeaddrinfo(found);
    // gRPC listens on every IPv4 address instead, where the system has no IPv6.
    if (error == EADDRNOTAVAIL && address.host == "::") error = 0;
  }
  return error == 0 ? absl::OkStatus() : SystemError(what, error);
}

void SeverBlockedConnections(const std::set<std::string>& peers) {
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

}  // namespace reaxis::server
