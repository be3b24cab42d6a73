// One open call, as the rest of the server sees gRPC.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "wire/rope.h"

namespace reaxis::server {

// When a message must leave.
enum class Flush {
  kNow,
  kWithNext,
  kWithStatus,  // Only for a call's last message.
};

// ArrivedDuringRead, Ended and Cancel may be called from any thread; the rest only from the call's
// own.
class Stream {
 public:
  virtual ~Stream() = default;

  // Returns the value of a request header, which is empty if the caller sent none.
  virtual std::string_view Metadata(const char* key) const = 0;
  // gRPC's name for the caller, such as "ipv4:127.0.0.1:40000" or "unix:".
  virtual std::string Peer() const = 0;

  // A header must be added before the first write. Values must be printable ASCII.
  virtual void AddHeader(const char* key, const std::string& value) = 0;
  virtual void AddTrailer(const char* key, const std::string& value) = 0;

  // Both block. Read gives nothing once the caller has closed its side; both fail once the call
  // has ended.
  virtual std::optional<wire::Rope> Read() = 0;
  virtual bool Write(const wire::Rope& message, Flush flush) = 0;

  // Roughly how many bytes the call's connection has received since its latest read began.
  virtual Index ArrivedDuringRead() const = 0;

  // Returns why the call has ended early, as by a cancel or its deadline, or OK while it has not.
  virtual absl::Status Ended() const = 0;

  // Ends the call, and with it a read or a write that is blocked.
  virtual void Cancel() = 0;
};

}  // namespace reaxis::server
