// The last resort against a peer that has frozen.
#pragma once

#include <set>
#include <string>

namespace reaxis::wire {

// Shuts down each connection with one of `peers`, as gRPC names them, that takes no bytes for a
// moment. gRPC does not finish a write to a full socket even once its call is cancelled or expired,
// so the writer would wait for ever. A server's callers on Unix sockets have no name, and stand for
// one another.
void CloseBlockedConnections(const std::set<std::string>& peers);

}  // namespace reaxis::wire
