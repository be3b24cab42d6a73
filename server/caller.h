// Reads from a caller and writes to it, within the server's timeouts.
#pragma once

#include <optional>

#include "absl/status/statusor.h"
#include "server/config.h"
#include "server/limits/watchdog.h"
#include "server/record.h"
#include "server/stream.h"

namespace reaxis::server {

// It enters the bytes and the time in the call's record, and cancels a call whose caller keeps the
// server waiting too long for a MiB.
class Caller {
 public:
  Caller(Stream& stream, const Config& config, Watchdog& watchdog, CallRecord& record);

  absl::StatusOr<wire::Rope> ReadRequest();

  // Gives nothing once the caller has closed its side.
  absl::StatusOr<std::optional<wire::Rope>> Read();

  // `flush` is followed while the reply is short. After that, each message leaves at once.
  absl::Status Write(const wire::Rope& message, Flush flush);

  // Returns an error once either end has cancelled the call, or its deadline has passed. Any thread
  // may call this.
  absl::Status Ended() const;

  CallRecord& record() { return record_; }

 private:
  template <typename Operation>
  auto Await(Direction direction, Duration patience, Operation operation);
  void Moved(Index bytes);

  Stream& stream_;
  const Config& config_;
  CallRecord& record_;
  Watchdog::Watch watch_;
  bool has_written_ = false;
  // The time waited and the bytes moved since the caller last completed a MiB.
  Duration waited_{};
  Index moved_ = 0;
};

}  // namespace reaxis::server
