// Serves gRPC's reflection protocol under both of its names, v1 and the older v1alpha. Their
// messages are the same on the wire. gRPC's own service would do, but in 1.51 it lacks v1.
#pragma once

#include <atomic>
#include <memory>

#include "absl/status/status.h"
#include "server/stream.h"

namespace reaxis::server {

// Safe across threads.
class Reflection {
 public:
  static constexpr const char* kMethodPaths[] = {
      "/grpc.reflection.v1.ServerReflection/ServerReflectionInfo",
      "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo"};

  // `service` is the full name of the one that is offered beside reflection.
  Reflection(const char* service, bool has_health);
  ~Reflection();

  // Answers the stream's questions until its caller closes it. This needs no token.
  absl::Status Serve(Stream& stream);

 private:
  class Catalog;

  const std::unique_ptr<const Catalog> catalog_;
  std::atomic<int> open_streams_ = 0;
};

}  // namespace reaxis::server
