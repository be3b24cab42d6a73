// Tokens, keys and certificates, as both ends take them.
#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace reaxis::wire {

// The whole of a small file, which may be a pipe.
absl::StatusOr<std::string> ReadSecretFile(const std::string& path);

// A bearer token without the white space around it. gRPC aborts on metadata that is not printable
// ASCII, so anything else is an error, which does not repeat the token.
absl::StatusOr<std::string> CleanToken(std::string_view text);

}  // namespace reaxis::wire
