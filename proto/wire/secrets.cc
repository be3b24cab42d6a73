#include "proto/wire/secrets.h"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <system_error>

#include "absl/strings/ascii.h"
#include "core/base/status.h"

namespace reaxis::wire {

absl::StatusOr<std::string> ReadSecretFile(const std::string& path) {
  // A system's whole bundle of roots takes about a quarter of this.
  constexpr std::size_t kLargest = std::size_t{1} << 20;
  const auto refuse = [&](const std::string& cause) {
    return Invalid("cannot read ", Printable(path, 200), ": ", cause);
  };
  std::FILE* file = std::fopen(path.c_str(), "rbe");
  if (file == nullptr) return refuse(std::generic_category().message(errno));
  std::string text(kLargest + 1, '\0');
  text.resize(std::fread(text.data(), 1, text.size(), file));
  const int error = std::ferror(file) != 0 ? errno : 0;
  std::fclose(file);
  if (error != 0) return refuse(std::generic_category().message(error));
  if (text.size() > kLargest) return refuse(Cat("it is larger than ", FormatBytes(kLargest)));
  text.shrink_to_fit();
  return text;
}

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
