#include "wire/peer_sockets.h"

#include <dirent.h>
#include <fcntl.h>
#include <netdb.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <map>
#include <string_view>

#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "core/base/text.h"

namespace reaxis::wire {
namespace {

std::optional<ino_t> SocketInode(int descriptor) {
  struct stat status{};
  if (::fstat(descriptor, &status) != 0 || !S_ISSOCK(status.st_mode)) return std::nullopt;
  return status.st_ino;
}

// std::filesystem::equivalent would do, but GCC's refuses to compare two sockets.
bool IsSameFile(const char* first_path, const char* second_path) {
  struct stat first{};
  struct stat second{};
  return ::stat(first_path, &first) == 0 && ::stat(second_path, &second) == 0 &&
         first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

// The peers that are looked for, in a form that can be compared with a socket's address.
class PeerNames {
 public:
  explicit PeerNames(const std::set<std::string>& peers) {
    for (const std::string& peer : peers) {
      if (peer.starts_with("unix")) {
        unix_.push_back(&peer);
        continue;
      }
      // gRPC writes "ipv4:1.2.3.4:5", also for a mapped address, or "ipv6:%5B::1%5D:5".
      by_host_and_port_[absl::StrReplaceAll(
          peer, {{"ipv4:", ""}, {"ipv6:", ""}, {"%5B", ""}, {"%5D", ""}, {"%25", "%"}})] = &peer;
    }
  }

  // Returns the peer that has this address, or null.
  const std::string* Find(const sockaddr_storage& address, socklen_t length) const {
    if (address.ss_family == AF_UNIX) {
      return FindPath(reinterpret_cast<const sockaddr_un&>(address).sun_path);
    }
    char host[NI_MAXHOST];
    char port[NI_MAXSERV];
    if (::getnameinfo(reinterpret_cast<const sockaddr*>(&address), length, host, sizeof(host), port,
                      sizeof(port), NI_NUMERICHOST | NI_NUMERICSERV) != 0) {
      return nullptr;
    }
    std::string_view plain = host;
    if (plain.starts_with("::ffff:")) plain.remove_prefix(7);
    const auto found = by_host_and_port_.find(Cat(plain, ":", port));
    return found == by_host_and_port_.end() ? nullptr : found->second;
  }

 private:
  const std::string* FindPath(const char* path) const {
    constexpr std::string_view kScheme = "unix:";
    for (const std::string* peer : unix_) {
      const bool has_path = peer->starts_with(kScheme) && *peer != kScheme;
      if (has_path ? IsSameFile(path, peer->c_str() + kScheme.size()) : *path == '\0') return peer;
    }
    return nullptr;
  }

  std::map<std::string, const std::string*> by_host_and_port_;
  std::vector<const std::string*> unix_;
};

}  // namespace

std::optional<File> PeerSocket::Borrow() const {
  // Closing a duplicate of some other file would release the program's locks on that file, so the
  // descriptor is checked before it is duplicated as well as after.
  if (SocketInode(descriptor) != inode) return std::nullopt;
  File duplicate(::fcntl(descriptor, F_DUPFD_CLOEXEC, 0), "socket");
  if (SocketInode(duplicate.descriptor()) != inode) return std::nullopt;
  return duplicate;
}

std::vector<PeerSocket> FindPeerSockets(const std::set<std::string>& peers) {
  if (peers.empty()) return {};
  DIR* folder = ::opendir("/proc/self/fd");
  if (folder == nullptr) return {};
  const PeerNames names(peers);
  std::vector<PeerSocket> found;
  std::set<ino_t> inodes;
  while (const dirent* entry = ::readdir(folder)) {
    int descriptor = 0;
    if (!absl::SimpleAtoi(entry->d_name, &descriptor) || descriptor <= STDERR_FILENO) continue;
    const std::optional<ino_t> inode = SocketInode(descriptor);
    sockaddr_storage address{};
    socklen_t length = sizeof(address);
    if (!inode || ::getpeername(descriptor, reinterpret_cast<sockaddr*>(&address), &length) != 0) {
      continue;
    }
    // A socket that another thread has borrowed shows up twice.
    const std::string* peer = names.Find(address, length);
    if (peer != nullptr && inodes.insert(*inode).second) {
      found.push_back({*peer, address.ss_family == AF_UNIX, descriptor, *inode});
    }
  }
  ::closedir(folder);
  return found;
}

}  // namespace reaxis::wire
