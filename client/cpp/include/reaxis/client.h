// Runs chains on a reaxis server.
#pragma once

#include <chrono>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "reaxis/transformer.h"

namespace reaxis {

struct ClientOptions {
  // Each is "HOST:PORT" or "unix:PATH", or several of those joined by commas. Calls go round robin
  // over the replicas that are serving; a DNS name stands for all of its addresses.
  std::vector<std::string> addresses;

  // Encrypts, and checks the server against the system's roots. Any of the next three implies it.
  bool tls = false;
  // A PEM file of the roots to trust instead.
  std::string tls_ca_file;
  // PEM files of the client's own certificate and key, for mutual TLS.
  std::string tls_cert_file;
  std::string tls_key_file;

  // Sent as "authorization: Bearer TOKEN". White space around it is dropped.
  std::string token;

  // For one call with all its retries. Zero waits without end.
  std::chrono::milliseconds timeout{0};

  // A call moves on to the next address when a server is unreachable, stopping or busy. This is how
  // often it waits and starts again once every address has failed. Either needs stores and a sink
  // that can rewind, and sequential ones can only until their first byte.
  int retries = 3;
};

struct ServerInfo {
  std::string version;
  int threads = 0;
  std::string instruction_set;
  Index memory_limit = 0;
  Index spill_limit = 0;
  Index max_output = 0;
  Index max_work = 0;
  int max_calls = 0;
};

// Keeps its connections open, so make one and share it. A call streams its inputs and results, and
// holds under 256 MiB whatever their size. Errors carry the server's code and text; a server that
// cannot be reached is UNAVAILABLE.
class Client final : public Transformer {
 public:
  // Checks the options and reads the files that they name. The first call connects.
  static absl::StatusOr<std::unique_ptr<Client>> Create(const ClientOptions& options);
  ~Client() override;

  // The server always streams its results, so `sink` makes no difference.
  absl::StatusOr<Description> Describe(std::string_view chain, std::span<const Input> inputs,
                                       Access sink) override;
  absl::Status Run(std::string_view chain, std::span<const Input> inputs, Sink& sink,
                   const RunOptions& options) override;

  absl::StatusOr<ServerInfo> GetServerInfo();

  // OK when a replica is serving. Needs no token.
  absl::Status CheckHealth();

 private:
  struct State;
  explicit Client(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace reaxis
