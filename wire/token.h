// The rule for a bearer token's text, which the client and the server share.
#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace reaxis::wire {

// Returns the token without the white space around it. gRPC aborts on metadata that is not
// printable ASCII, so anything else is an error, which does not repeat the token.
absl::StatusOr<std::string> CleanToken(std::string_view text);

}  // namespace reaxis::wire
