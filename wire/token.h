// The bearer token, as both ends take it.
#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace reaxis::wire {

// A bearer token without the white space around it. gRPC aborts on metadata that is not printable
// ASCII, so anything else is an error, which does not repeat the token.
absl::StatusOr<std::string> CleanToken(std::string_view text);

}  // namespace reaxis::wire
