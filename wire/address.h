#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace reaxis::wire {

// Where a server listens: a host and a port, or the path of a Unix socket.
struct Address {
  // Takes "HOST:PORT", "[IPV6]:PORT" and "unix:PATH".
  static absl::StatusOr<Address> Parse(std::string_view text);

  bool is_unix() const { return !path.empty(); }

  // Whether the name alone shows that traffic stays on this machine.
  bool IsLoopback() const;

  // The address as gRPC takes it. gRPC reads a socket's path as part of a URI, so that is escaped.
  std::string ForGrpc() const;

  std::string host;  // Without brackets.
  int port = 0;
  std::string path;
};

// Text that parses to the same address.
std::string ToText(const Address& address);

}  // namespace reaxis::wire
