#include "server/transport/tls_files.h"

#include <fcntl.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <condition_variable>
#include <filesystem>
#include <mutex>
#include <utility>

#include "core/base/status.h"
#include "core/io/pipe.h"
#include "core/io/stores.h"
#include "server/log.h"

namespace reaxis::server {
namespace {

enum Role { kCertificate, kKey, kClientRoots };

constexpr std::array kFlags = {"--tls-cert", "--tls-key", "--tls-client-ca"};
constexpr std::array kWanted = {"a PEM certificate", "the unencrypted PEM key of --tls-cert",
                                "PEM certificates"};

constexpr std::chrono::seconds kBetweenReads{1};

absl::Status Unusable(Role role, const std::string& path) {
  const char* reason = ERR_reason_error_string(ERR_get_error());
  ERR_clear_error();
  return Invalid(kFlags[role], ": cannot use ", PrintablePath(path), " as ", kWanted[role], ": ",
                 reason != nullptr ? reason : "unknown error");
}

absl::Status CheckUsable(const std::vector<File>& copies, std::span<const std::string> originals) {
  const std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)> owner(SSL_CTX_new(TLS_server_method()),
                                                                SSL_CTX_free);
  SSL_CTX* context = owner.get();
  if (context == nullptr) return absl::InternalError("OpenSSL cannot start");
  // Otherwise an encrypted key asks for its password on the terminal.
  SSL_CTX_set_default_passwd_cb(context, [](char*, int, int, void*) { return 0; });
  if (SSL_CTX_use_certificate_chain_file(context, copies[kCertificate].path().c_str()) != 1) {
    return Unusable(kCertificate, originals[kCertificate]);
  }
  if (SSL_CTX_use_PrivateKey_file(context, copies[kKey].path().c_str(), SSL_FILETYPE_PEM) != 1 ||
      SSL_CTX_check_private_key(context) != 1) {
    return Unusable(kKey, originals[kKey]);
  }
  if (!originals[kClientRoots].empty() &&
      SSL_CTX_load_verify_locations(context, copies[kClientRoots].path().c_str(), nullptr) != 1) {
    return Unusable(kClientRoots, originals[kClientRoots]);
  }
  return absl::OkStatus();
}

}  // namespace

TlsFiles::TlsFiles(const Config& config)
    : originals_{config.tls_cert, config.tls_key, config.tls_client_ca} {}

absl::StatusOr<std::unique_ptr<TlsFiles>> TlsFiles::Open(const Config& config) {
  std::unique_ptr<TlsFiles> files(new TlsFiles(config));
  REAXIS_ASSIGN_OR_RETURN(const Texts texts, files->Read({}));
  REAXIS_RETURN_IF_ERROR(files->Adopt(texts));
  files->follower_ = std::jthread(
      [self = files.get(), texts](const std::stop_token& stop) { self->Follow(texts, stop); });
  return files;
}

std::string TlsFiles::certificate() const { return copies_[kCertificate].path(); }
std::string TlsFiles::key() const { return copies_[kKey].path(); }
std::string TlsFiles::client_roots() const {
  return originals_[kClientRoots].empty() ? "" : copies_[kClientRoots].path();
}

absl::StatusOr<TlsFiles::Texts> TlsFiles::Read(Texts texts) const {
  for (const Role role : {kCertificate, kKey, kClientRoots}) {
    std::error_code unknown;
    const bool is_spent =
        !texts[role].empty() && std::filesystem::is_fifo(originals_[role], unknown);
    if (originals_[role].empty() || is_spent) continue;
    absl::StatusOr<std::string> text = ReadSmallFile(originals_[role]);
    if (!text.ok()) return WithContext(kFlags[role], text.status());
    texts[role] = *std::move(text);
  }
  return texts;
}

absl::Status TlsFiles::Adopt(const Texts& texts) {
  std::vector<File> fresh;
  for (const std::string& text : texts) {
    const int descriptor = ::memfd_create("reaxis-tls", MFD_CLOEXEC);
    if (descriptor < 0) return SystemError("cannot copy a TLS file", errno);
    REAXIS_RETURN_IF_ERROR(
        fresh.emplace_back(descriptor, "the copy of a TLS file").WriteAt(0, AsBytes(text)));
  }
  REAXIS_RETURN_IF_ERROR(CheckUsable(fresh, originals_));
  if (copies_.empty()) {
    copies_ = std::move(fresh);
    return absl::OkStatus();
  }
  // Replacing a descriptor switches its path to the new text atomically.
  for (std::size_t i = 0; i < fresh.size(); ++i) {
    ::dup3(fresh[i].descriptor(), copies_[i].descriptor(), O_CLOEXEC);
  }
  return absl::OkStatus();
}

void TlsFiles::Follow(Texts seen, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any stopped;
  absl::Status said;
  while (!stopped.wait_for(lock, stop, kBetweenReads, [&] { return stop.stop_requested(); })) {
    const absl::StatusOr<Texts> texts = Read(seen);
    const absl::Status status = !texts.ok()      ? texts.status()
                                : *texts == seen ? absl::OkStatus()
                                                 : Adopt(*texts);
    if (status.ok() && std::exchange(seen, *texts) != *texts) {
      LogInfo("took up the renewed TLS files");
    }
    if (std::exchange(said, status) != status && !status.ok()) {
      LogWarning(Cat(status.message(), "; the earlier TLS files stay in use"));
    }
  }
}

}  // namespace reaxis::server
