// The certificate, key and client roots, as gRPC gets to see them.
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
  // For a config with TLS. An error names the flag.
  static absl::StatusOr<std::unique_ptr<TlsFiles>> Open(const Config& config);

  // Paths for gRPC, valid as long as this is. Without mutual TLS the last is empty.
  std::string certificate() const;
  std::string key() const;
  std::string client_roots() const;

 private:
  // In the order above.
  using Texts = std::array<std::string, 3>;

  explicit TlsFiles(const Config& config);

  // Takes the texts of the last time, which stand for the files that are pipes.
  absl::StatusOr<Texts> Read(Texts texts) const;
  absl::Status Adopt(const Texts& texts);
  void Follow(Texts seen, const std::stop_token& stop);

  const Texts originals_;
  std::vector<File> copies_;
  std::jthread follower_;
};

}  // namespace reaxis::server
