#include "server/caller.h"

#include <utility>

#include "core/base/status.h"

namespace reaxis::server {
namespace {

constexpr Index kProgressBytes = Index{1} << 20;

// A message that is held back may leave only with the status, when the watchdog no longer watches
// the call. This much fits HTTP/2's first window, so it leaves even if the caller never reads.
constexpr Index kLongestHeldReply = 32 << 10;

}  // namespace

Caller::Caller(Stream& stream, const Config& config, Watchdog& watchdog, CallRecord& record)
    : stream_(stream), config_(config), record_(record), watch_(watchdog, stream, record.peer) {}

template <typename Operation>
auto Caller::Await(Direction direction, Duration patience, Operation operation) {
  const Stopwatch in_total(direction == Direction::kRead ? record_.times.upload
                                                         : record_.times.send);
  const Stopwatch without_progress(waited_);
  watch_.BeginWait(direction, patience);
  auto result = operation();
  watch_.EndWait();
  return result;
}

void Caller::Moved(Index bytes) {
  moved_ += bytes;
  if (moved_ < kProgressBytes) return;
  moved_ = 0;
  waited_ = {};
}

absl::StatusOr<wire::Rope> Caller::ReadRequest() {
  std::optional<wire::Rope> message =
      Await(Direction::kRead, config_.request_timeout, [this] { return stream_.Read(); });
  if (watch_.expired()) {
    return absl::CancelledError(Cat("the caller sent no request within ",
                                    FormatDuration(config_.request_timeout),
                                    " (--request-timeout)"));
  }
  if (!message) {
    REAXIS_RETURN_IF_ERROR(stream_.Ended());
    return Invalid("the stream ended before its request");
  }
  waited_ = {};
  record_.received_bytes += message->size();
  return *std::move(message);
}

absl::StatusOr<std::optional<wire::Rope>> Caller::Read() {
  std::optional<wire::Rope> message =
      Await(Direction::kRead, config_.stall_timeout - waited_, [this] { return stream_.Read(); });
  if (!message) {
    REAXIS_RETURN_IF_ERROR(Ended());
    return message;
  }
  record_.received_bytes += message->size();
  Moved(message->size());
  return message;
}

absl::Status Caller::Write(const wire::Rope& message, Flush flush) {
  // gRPC's retry policies repeat only a call that was refused with no header of the server's own.
  // So the id joins the headers only now, when the call has been accepted.
  if (!std::exchange(has_written_, true)) stream_.AddHeader(wire::kRequestIdKey, record_.id);
  if (record_.sent_bytes + message.size() > kLongestHeldReply) flush = Flush::kNow;
  if (!Await(Direction::kWrite, config_.stall_timeout - waited_,
             [&] { return stream_.Write(message, flush); })) {
    REAXIS_RETURN_IF_ERROR(Ended());
    return absl::CancelledError("the caller has gone");
  }
  record_.sent_bytes += message.size();
  Moved(message.size());
  return absl::OkStatus();
}

absl::Status Caller::Ended() const {
  if (!watch_.expired()) return stream_.Ended();
  return absl::CancelledError(Cat("the caller moved less than ", FormatBytes(kProgressBytes),
                                  " in ", FormatDuration(config_.stall_timeout),
                                  " (--stall-timeout)"));
}

}  // namespace reaxis::server
