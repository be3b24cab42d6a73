// The gRPC server, with its defaults made safe. It also serves health and reflection.
#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "server/budget.h"
#include "server/config.h"
#include "server/job_runner.h"
#include "server/tls_files.h"

namespace reaxis::server {

class Transport {
 public:
  // `tls` is null for none. It and `service` must outlive the result.
  static absl::StatusOr<std::unique_ptr<Transport>> Start(const Config& config,
                                                          const Budget& budget, const TlsFiles* tls,
                                                          Service& service);

  // The release of gRPC in use, such as "1.51.1".
  static std::string LibraryVersion();

  virtual ~Transport() = default;

  // With the real port.
  virtual const wire::Address& address() const = 0;

  // Turns health to NOT_SERVING.
  virtual void StopServing() = 0;

  // Closes connections as their calls end, and after `grace` the rest, whose callers see
  // UNAVAILABLE. Blocks for as long as a write to a full socket does.
  virtual void Shutdown(Duration grace) = 0;
};

}  // namespace reaxis::server
