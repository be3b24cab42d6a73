// Chooses a server for each call, and another when that one fails.
#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "absl/functional/function_ref.h"
#include "client/cpp/connection.h"
#include "reaxis/client.h"

namespace reaxis::client {

// Safe across threads.
class Replicas {
 public:
  static absl::StatusOr<std::unique_ptr<Replicas>> Open(const ClientOptions& options);

  Replicas(std::vector<std::unique_ptr<Connection>> connections, const ClientOptions& options);

  // Gives `attempt` a new call of `path`, and another after a pause while the failure may pass,
  // retries are left, and `can_restart` says so.
  absl::Status Try(const char* path, const std::function<absl::Status()>& interrupt,
                   absl::FunctionRef<absl::Status(Call&)> attempt,
                   absl::FunctionRef<bool()> can_restart);

  // A call of one message each way.
  absl::StatusOr<wire::Rope> Ask(const char* path, const wire::Rope& request);

 private:
  std::size_t Pick(std::size_t first);

  const std::vector<std::unique_ptr<Connection>> connections_;
  const std::chrono::milliseconds timeout_;
  const int retries_;
  std::atomic<std::size_t> next_;
};

}  // namespace reaxis::client
