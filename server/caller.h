// The other end of a call, with whom the server has limited patience.
#pragma once

#include <optional>

#include "absl/status/statusor.h"
#include "server/config.h"
#include "server/record.h"
#include "server/stream.h"
#include "server/watchdog.h"

namespace reaxis::server {

// Reads and writes a stream, enters the bytes and the time in the record, and cuts off a caller who
// keeps the server waiting too long for each MiB.
class Caller {
 public:
  Caller(Stream& stream, const Config& config, Watchdog& watchdog, CallRecord& record);

  absl::StatusOr<wire::Rope> ReadRequest();

  // Gives nothing once the caller has closed its side.
  absl::StatusOr<std::optional<wire::Rope>> Read();

  // `flush` is a wish, granted while the reply is short.
  absl::Status Write(const wire::Rope& message, Flush flush);

  // An error once the call has been cancelled, by either end, or has expired. From any thread.
  absl::Status Ended() const;

  CallRecord& record() { return record_; }

 private:
  template <typename Operation>
  auto Await(Duration patience, Duration& total, Operation operation);
  void Moved(Index bytes);

  Stream& stream_;
  const Config& config_;
  CallRecord& record_;
  Watchdog::Watch watch_;
  // Since the last whole MiB.
  Duration waited_{};
  Index moved_ = 0;
};

}  // namespace reaxis::server
