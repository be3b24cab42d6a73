// Two things that gRPC does not do with its sockets.
#pragma once

#include <set>
#include <string>

#include "absl/status/status.h"
#include "proto/wire/address.h"

namespace reaxis::server {

// Fails, with the system's reason, where a listener could not have the address to itself. gRPC
// would take over a live Unix socket, and would settle for some of a name's addresses.
absl::Status CheckFree(const wire::Address& address);

// Shuts down each connection with one of `peers`, as Stream::Peer names them, that takes no bytes
// for a moment. gRPC does not finish a write to a full socket even once its call is cancelled, so a
// frozen caller would keep a thread and a reservation for ever. Peers on Unix sockets have no name,
// and stand for one another.
void SeverBlockedConnections(const std::set<std::string>& peers);

}  // namespace reaxis::server
