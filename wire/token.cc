#include "wire/token.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "core/base/status.h"

namespace reaxis::wire {

absl::StatusOr<std::string> CleanToken(std::string_view text) {
  constexpr std::size_t kLongest = 4096;  // Half of gRPC's limit on a call's metadata.
  std::string token(absl::StripAsciiWhitespace(ToAbsl(text)));
  if (token.empty()) return Invalid("the token is empty");
  if (token.size() > kLongest) return Invalid("the token is longer than ", kLongest, " bytes");
  if (!std::ranges::all_of(token, absl::ascii_isprint)) {
    return Invalid("the token must be one line of printable ASCII");
  }
  return token;
}

}  // namespace reaxis::wire
