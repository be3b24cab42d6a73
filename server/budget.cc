#include "server/budget.h"

#include <grpcpp/version_info.h>

#include <algorithm>

#include "core/base/status.h"
#include "wire/protocol.h"

namespace reaxis::server {
namespace {

constexpr Index kMiB = Index{1} << 20;
// A thread's touched stack, gRPC's state for a stream, and a small request with its plan.
constexpr Index kCallOverhead = 256 << 10;
// Receive windows that an unread upload fills: one on gRPC 1.51, and up to two on 1.83. Releases in
// between were not measured, and get the larger.
constexpr Index kWindowsHeld = GRPC_CPP_VERSION_MAJOR == 1 && GRPC_CPP_VERSION_MINOR <= 51 ? 1 : 2;
// Each call has a thread, so more than this gains nothing.
constexpr Index kMostCallsByDefault = 1024;

}  // namespace

absl::StatusOr<Budget> Budget::Make(const Config& config) {
  const Index messages = std::min(config.memory_limit / 4, 2048 * kMiB);
  const Index extra_readers = messages / 16 / wire::kMaxMessageBytes;
  Budget budget;
  // The floor leaves the planner its least, 64 KiB, once small calls have their share.
  budget.plans = std::max(config.memory_limit - messages, kMiB / 8);
  budget.readers = static_cast<int>(4 + extra_readers);
  budget.chunks = 16 * kMiB + messages / 4;
  budget.open_calls = 48 * kMiB + messages - messages / 4 - extra_readers * wire::kMaxMessageBytes;
  budget.seat = kWindowsHeld * config.receive_window + kCallOverhead;

  const Index seats = budget.open_calls / budget.seat;
  if (seats < 4) {
    return Invalid("--receive-window: ", FormatBytes(config.receive_window),
                   " leaves room for fewer than 4 calls; lower it or raise --memory-limit");
  }
  if (config.max_calls > seats) {
    return Invalid("--max-calls: ", config.max_calls, " is more than the ", seats,
                   " that fit; raise --memory-limit or lower --receive-window");
  }
  budget.calls = config.max_calls > 0 ? config.max_calls
                                      : static_cast<int>(std::min(seats, kMostCallsByDefault));
  return budget;
}

Index Budget::transport() const { return open_calls + chunks + readers * wire::kMaxMessageBytes; }

}  // namespace reaxis::server
