// Runs chains on a reaxis server.
#pragma once

#include <chrono>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "reaxis/transformer.h"

namespace reaxis {

// gRPC headers, such as {"traceparent", "00-..."}. A key is made of letters, digits and "-_.". Its
// value is printable ASCII, or any bytes if the key ends in "-bin".
using CallMetadata = std::vector<std::pair<std::string, std::string>>;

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

  // Sent with every call.
  CallMetadata metadata = {};
};

// Where a server's time went in one call.
struct CallTimings {
  std::chrono::nanoseconds queue{0};   // Waiting to be admitted.
  std::chrono::nanoseconds upload{0};  // Waiting for the inputs.
  std::chrono::nanoseconds compute{0};
  std::chrono::nanoseconds send{0};  // Waiting for the caller to take the results.
};

struct CallReport {
  // What the server's log calls it. Also set when the server refused the call.
  std::string request_id;
  CallTimings timings;  // Of a run that succeeded.
};

// What to ask of a server.
struct RemoteCall {
  // The text of a chain, or else the name of a pipeline that the server holds.
  std::string chain = {};
  std::string pipeline = {};
  // Up to 64 letters, digits and "-_.:/=+". If it is empty the server makes one.
  std::string request_id = {};
  // Joins that of the ClientOptions, and wins where both have a key.
  CallMetadata metadata = {};
  // Filled in when the call ends, if it is not null.
  CallReport* report = nullptr;
  // The size of the results, if the caller knows it. It spares a call with small inputs and large
  // results the round trip that would find that out.
  Index result_bytes = 0;
};

struct PipelineInfo {
  std::string name;
  std::string chain;
};

// A tensor that any chain on the server may read as @name.
struct ResidentTensorInfo {
  std::string name;
  TensorSpec spec;
  bool in_memory = false;  // If not, each call reads it from its file.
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
  Index max_pixels = 0;
  std::vector<PipelineInfo> pipelines = {};
  std::vector<ResidentTensorInfo> resident_tensors = {};
  bool pipelines_only = false;  // Whether it refuses other chains.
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

  // As Describe, Run and Apply, with more to say than a chain:
  //
  //   client->ApplyCall({.pipeline = "classify", .request_id = "order-17"}, inputs);
  absl::StatusOr<Description> DescribeCall(const RemoteCall& call, std::span<const Input> inputs);
  absl::Status RunCall(const RemoteCall& call, std::span<const Input> inputs, Sink& sink,
                       const RunOptions& options = {});
  absl::StatusOr<std::vector<Tensor>> ApplyCall(const RemoteCall& call,
                                                std::span<const Input> inputs);

  absl::StatusOr<ServerInfo> GetServerInfo();

  // OK when a replica is serving. Needs no token.
  absl::Status CheckHealth();

 private:
  struct State;
  explicit Client(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace reaxis
