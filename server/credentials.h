// The files by which the server and its callers prove who they are.
#pragma once

#include <array>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "server/config.h"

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

// gRPC starts with unusable TLS files, and then fails every handshake. This names the flag instead.
absl::Status CheckTlsFiles(const Config& config);

}  // namespace reaxis::server
