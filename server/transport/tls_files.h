// Gives gRPC checked copies of the TLS certificate, key and client roots.
#pragma once

#include <array>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "absl/status/statusor.h"
#include "core/io/file.h"
#include "server/config.h"

namespace reaxis::server {

// gRPC rereads these files, but fails every handshake on unusable ones and aborts on empty ones, as
// they are in the middle of a renewal. So it reads copies in memory, which follow the originals
// whenever those are usable together.
class TlsFiles {
 public:
  // `config` must have TLS turned on. An error names the flag.
  static absl::StatusOr<std::unique_ptr<TlsFiles>> Open(const Config& config);

  // These paths are for gRPC, and are valid while this lives. The last is empty without mutual TLS.
  std::string certificate() const;
  std::string key() const;
  std::string client_roots() const;

 private:
  // The certificate, the key and the client roots.
  using Texts = std::array<std::string, 3>;

  explicit TlsFiles(const Config& config);

  // `texts` is what the last call returned. A pipe can be read only once, so its text is reused.
  absl::StatusOr<Texts> Read(Texts texts) const;
  absl::Status Adopt(const Texts& texts);
  void Follow(Texts seen, const std::stop_token& stop);

  const Texts originals_;
  std::vector<File> copies_;
  std::jthread follower_;
};

}  // namespace reaxis::server
