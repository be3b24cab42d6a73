// Finds the sockets behind gRPC's connections, which gRPC does not hand out. The kernel knows
// things about them that gRPC does not tell, such as how many bytes have moved.
#pragma once

#include <sys/types.h>

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/io/file.h"

namespace reaxis::wire {

// A socket that gRPC owns and may close at any moment.
struct PeerSocket {
  // Returns a duplicate, which stays the same socket, or nothing if gRPC has closed it. Hold it
  // only briefly, because it keeps the connection open.
  std::optional<File> Borrow() const;

  std::string peer;
  bool is_unix = false;
  int descriptor = -1;
  ino_t inode = 0;  // Tells the socket from a later one with the same descriptor.
};

// Returns this process's connections with any of `peers`, which are named as gRPC names them. All
// callers on a server's Unix socket have the same name, so that name gives all of their sockets.
// The time that this takes grows with the number of open descriptors.
std::vector<PeerSocket> FindPeerSockets(const std::set<std::string>& peers);

}  // namespace reaxis::wire
