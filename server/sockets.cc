#include "server/sockets.h"

#include <netdb.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>

#include "core/base/status.h"
#include "core/io/file.h"

namespace reaxis::server {
namespace {

File OpenSocket(int family) {
  return {::socket(family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), "socket"};
}

// This and TryPorts return an errno value, or 0 if the address is free.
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

}  // namespace reaxis::server
