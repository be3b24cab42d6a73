#include "server/token.h"

#include <openssl/crypto.h>
#include <openssl/sha.h>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "core/base/status.h"
#include "core/io/pipe.h"
#include "wire/token.h"

namespace reaxis::server {

absl::StatusOr<Token> Token::Read(const std::string& path) {
  REAXIS_ASSIGN_OR_RETURN(const std::string text, ReadSmallFile(path));
  REAXIS_ASSIGN_OR_RETURN(const std::string token, wire::CleanToken(text));
  return Token(Hash(token));
}

absl::Status Token::Check(std::string_view authorization) const {
  constexpr std::string_view kScheme = "Bearer ";
  if (!absl::StartsWithIgnoreCase(ToAbsl(authorization), ToAbsl(kScheme))) {
    return absl::UnauthenticatedError(
        "this server needs a token; send it as 'authorization: Bearer TOKEN'");
  }
  const Digest given =
      Hash(FromAbsl(absl::StripAsciiWhitespace(ToAbsl(authorization.substr(kScheme.size())))));
  if (CRYPTO_memcmp(given.data(), digest_.data(), digest_.size()) == 0) return absl::OkStatus();
  return absl::UnauthenticatedError("the token is wrong");
}

Token::Digest Token::Hash(std::string_view text) {
  Digest digest;
  SHA256(reinterpret_cast<const unsigned char*>(text.data()), text.size(), digest.data());
  return digest;
}

}  // namespace reaxis::server
