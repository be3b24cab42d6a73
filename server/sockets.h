// Checks an address before gRPC listens on it, in ways that gRPC does not.
#pragma once

#include "absl/status/status.h"
#include "wire/address.h"

namespace reaxis::server {

// Fails, with the system's reason, if a listener could not have the address to itself. gRPC would
// take over a Unix socket that is in use, and would listen on only the free addresses of a name.
absl::Status CheckFree(const wire::Address& address);

}  // namespace reaxis::server
