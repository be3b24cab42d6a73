// What gRPC does not check before it listens.
#pragma once

#include "absl/status/status.h"
#include "wire/address.h"

namespace reaxis::server {

// Fails, with the system's reason, where a listener could not have the address to itself. gRPC
// would take over a live Unix socket, and would settle for some of a name's addresses.
absl::Status CheckFree(const wire::Address& address);

}  // namespace reaxis::server
