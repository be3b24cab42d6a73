#include "server/credentials.h"

#include <openssl/crypto.h>
#include <openssl/err.h>
#include <openssl/sha.h>
#include <openssl/ssl.h>

#include <memory>
#include <system_error>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "core/base/status.h"
#include "core/io/pipe.h"
#include "proto/wire/token.h"

namespace reaxis::server {
namespace {

absl::Status TlsError(const char* flag, const std::string& path, const char* wanted) {
  const auto error = ERR_get_error();
  ERR_clear_error();
  const char* reason = ERR_reason_error_string(error);
  const std::string cause = ERR_GET_LIB(error) == ERR_LIB_SYS
                                ? std::generic_category().message(ERR_GET_REASON(error))
                                : std::string(reason != nullptr ? reason : "unknown error");
  return Invalid(flag, ": cannot use ", PrintablePath(path), " as ", wanted, ": ", cause);
}

}  // namespace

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

absl::Status CheckTlsFiles(const Config& config) {
  if (config.tls_cert.empty()) return absl::OkStatus();
  const std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)> owner(SSL_CTX_new(TLS_server_method()),
                                                                SSL_CTX_free);
  SSL_CTX* context = owner.get();
  if (context == nullptr) return absl::InternalError("OpenSSL cannot start");
  // Otherwise an encrypted key asks for its password on the terminal.
  SSL_CTX_set_default_passwd_cb(context, [](char*, int, int, void*) { return 0; });
  if (SSL_CTX_use_certificate_chain_file(context, config.tls_cert.c_str()) != 1) {
    return TlsError("--tls-cert", config.tls_cert, "a PEM certificate");
  }
  if (SSL_CTX_use_PrivateKey_file(context, config.tls_key.c_str(), SSL_FILETYPE_PEM) != 1 ||
      SSL_CTX_check_private_key(context) != 1) {
    return TlsError("--tls-key", config.tls_key, "the unencrypted PEM key of --tls-cert");
  }
  if (!config.tls_client_ca.empty() &&
      SSL_CTX_load_verify_locations(context, config.tls_client_ca.c_str(), nullptr) != 1) {
    return TlsError("--tls-client-ca", config.tls_client_ca, "PEM certificates");
  }
  return absl::OkStatus();
}

}  // namespace reaxis::server
