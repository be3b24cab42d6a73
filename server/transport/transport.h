// The gRPC servers, with their defaults made safe: ours, which also serves health and reflection,
// and KServe's.
#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "server/job_runner.h"
#include "server/transport/tls_files.h"

namespace reaxis::server {

class Transport {
 public:
  // `tls` is null for no TLS. It and `runner` must outlive the result.
  static absl::StatusOr<std::unique_ptr<Transport>> Start(const TlsFiles* tls, JobRunner& runner);

  // The release of gRPC in use, such as "1.51.1".
  static std::string LibraryVersion();

  virtual ~Transport() = default;

  // The address in use, which has the real port if port 0 was asked for.
  virtual const wire::Address& address() const = 0;
  // The same for --kserve-listen, if that was given.
  virtual const wire::Address& kserve_address() const = 0;

  // Turns health to NOT_SERVING, stops listening, and sends GOAWAY, on which clients resolve the
  // server's name again. Running calls go on. Takes half a second at most.
  virtual void StopAccepting() = 0;

  // Call it after StopAccepting. It waits for the connections to close, and after `grace` closes
  // the rest, whose callers see UNAVAILABLE. It blocks for as long as a write to a full socket
  // does.
  virtual void Shutdown(Duration grace) = 0;
};

}  // namespace reaxis::server
