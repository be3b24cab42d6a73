// A gRPC channel and its calls, as the rest of the client sees them.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "reaxis/client.h"
#include "wire/address.h"
#include "wire/rope.h"

namespace reaxis::client {

// gRPC takes deadlines on this clock.
using Clock = std::chrono::system_clock;

// What holds for every attempt at one call: when to stop waiting, and the headers to send.
struct CallTerms {
  absl::Status Check() const { return interrupt ? interrupt() : absl::OkStatus(); }

  // Returns when to check again. A call that cannot be interrupted has no reason to wake.
  Clock::time_point NextCheck() const {
    return interrupt ? Clock::now() + std::chrono::milliseconds(25) : Clock::time_point::max();
  }

  Clock::time_point deadline = Clock::time_point::max();
  std::function<absl::Status()> interrupt;
  CallMetadata metadata;
  CallReport* report = nullptr;  // Takes the request id when an attempt ends, if it is not null.
};

struct Credentials {
  bool tls = false;
  // PEM text, or empty.
  std::string roots;
  std::string certificate;
  std::string key;
};

// One call of any method, for use on one thread. Each operation blocks; once the call has failed,
// it gives the call's status. Destruction cancels a call that has not ended.
class Call {
 public:
  virtual ~Call() = default;

  // The whole of a call that has one message each way, in place of the functions below.
  virtual absl::StatusOr<wire::Rope> Exchange(const wire::Rope& request) = 0;

  virtual absl::Status Write(const wire::Rope& message) = 0;
  virtual absl::Status WriteAndClose(const wire::Rope& message) = 0;
  virtual absl::Status Close() = 0;

  // Gives nothing once the call has ended with OK.
  virtual absl::StatusOr<std::optional<wire::Rope>> Read() = 0;
};

// All the servers behind one address, which take its calls in turn. Safe across threads.
class Connection {
 public:
  // The states are in order, from the best to the worst.
  enum class State { kReady, kConnecting, kFailing };

  static std::unique_ptr<Connection> Open(const wire::Address& address,
                                          const Credentials& credentials);
  virtual ~Connection() = default;

  // Returns the state, and starts to connect if nothing has yet.
  virtual State Probe() = 0;

  // Sleeps, but lets gRPC connect meanwhile. Older versions do that only inside a call to them.
  virtual void Pause(Clock::time_point until) = 0;

  // `terms` must outlive the call.
  virtual std::unique_ptr<Call> Start(const char* path, const CallTerms& terms) = 0;
};

}  // namespace reaxis::client
