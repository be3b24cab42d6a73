// Chooses a server for each call, and another when that one fails. The policy is the one that
// docs/clients.md describes, and the Python client follows it too.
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

  Replicas(std::vector<std::unique_ptr<Connection>> connections, const ClientOptions& options,
           CallMetadata metadata);

  // The terms of a call that starts now.
  absl::StatusOr<CallTerms> TermsOf(const RemoteCall& call) const;

  // Gives `attempt` a new call of `path` on each address in turn, for as long as the server is away
  // or busy and `can_restart` allows it. A retry is another such round, after a wait.
  absl::Status Try(const char* path, const CallTerms& terms,
                   absl::FunctionRef<absl::Status(Call&)> attempt,
                   absl::FunctionRef<bool()> can_restart);

  // Makes a call that has one message each way.
  absl::StatusOr<wire::Rope> Ask(const char* path, const CallTerms& terms,
                                 const wire::Rope& request);

 private:
  std::vector<std::size_t> InOrder();

  const std::vector<std::unique_ptr<Connection>> connections_;
  std::vector<std::atomic<Clock::time_point>> failed_at_;  // For each connection.
  const std::chrono::milliseconds timeout_;
  const int retries_;
  const CallMetadata metadata_;  // Of every call, with the token.
  std::atomic<std::size_t> turn_;
};

}  // namespace reaxis::client
