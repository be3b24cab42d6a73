// The token by which callers prove who they are.
#pragma once

#include <array>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace reaxis::server {

// A bearer token. Only its digest is kept, so a comparison takes the same time whatever the token's
// length and however much of a guess is right.
class Token {
 public:
  static absl::StatusOr<Token> Read(const std::string& path);

  // Takes the value of the authorization header. The error never repeats it.
  absl::Status Check(std::string_view authorization) const;

 private:
  using Digest = std::array<unsigned char, 32>;

  static Digest Hash(std::string_view text);
  explicit Token(const Digest& digest) : digest_(digest) {}

  Digest digest_;
};

}  // namespace reaxis::server
