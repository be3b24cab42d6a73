#include "server/limits/budget.h"

#include <grpcpp/version_info.h>

#include <algorithm>

#include "core/base/status.h"
#include "wire/protocol.h"

namespace reaxis::server {
namespace {

constexpr Index kMiB = Index{1} << 20;
// This covers the used part of a thread's stack, gRPC's state for a stream, and a small request
// with its plan.
constexpr Index kCallOverhead = 256 << 10;
// An upload that is not being read fills one receive window on gRPC 1.51, and up to two on 1.83.
// The releases in between were not measured, so they get the larger figure.
constexpr Index kWindowsHeld = GRPC_CPP_VERSION_MAJOR == 1 && GRPC_CPP_VERSION_MINOR <= 51 ? 1 : 2;
// The planner needs 64 KiB at least, and this floor leaves it that beside the small calls' share.
constexpr Index kLeastPlans = kMiB / 8;
// Each call has a thread, so more than this gains nothing.
constexpr Index kMostCallsByDefault = 1024;

void MakeKserveRoom(const Config& config, Budget& budget) {
  // Open calls give this much, so that even the smallest memory limit takes messages of 4 MiB.
  constexpr Index kLeastRoom = 2 * wire::kMaxMessageBytes;
  const Index largest = (wire::kMaxMessageBytes + budget.plans / 3 * 2) / kMiB * kMiB;
  budget.kserve_message = std::min(config.kserve_max_message, largest);
  // Beyond one message, the room lets others be read while calls hold theirs.
  const Index more = std::min(budget.plans / 8, 16 * budget.kserve_message);
  budget.kserve_room = std::max(budget.kserve_message + wire::kMaxMessageBytes + more, kLeastRoom);
  budget.open_calls -= kLeastRoom;
  budget.plans = std::max(budget.plans - (budget.kserve_room - kLeastRoom), kLeastPlans);
}

}  // namespace

absl::StatusOr<Budget> Budget::Make(const Config& config) {
  const Index messages = std::min(config.memory_limit / 4, 2048 * kMiB);
  const Index extra_readers = messages / 16 / wire::kMaxMessageBytes;
  Budget budget;
  budget.plans = std::max(config.memory_limit - messages, kLeastPlans);
  budget.readers = static_cast<int>(4 + extra_readers);
  budget.chunks = 16 * kMiB + messages / 4;
  budget.open_calls = 48 * kMiB + messages - messages / 4 - extra_readers * wire::kMaxMessageBytes;
  budget.per_call = kWindowsHeld * config.receive_window + kCallOverhead;
  if (config.kserve_listen) MakeKserveRoom(config, budget);

  const Index slots = budget.open_calls / budget.per_call;
  if (slots < 4) {
    return Invalid("--receive-window: ", FormatBytes(config.receive_window),
                   " leaves room for fewer than 4 calls; lower it or raise --memory-limit");
  }
  if (config.max_calls > slots) {
    return Invalid("--max-calls: ", config.max_calls, " is more than the ", slots,
                   " that fit; raise --memory-limit or lower --receive-window");
  }
  budget.calls = config.max_calls > 0 ? config.max_calls
                                      : static_cast<int>(std::min(slots, kMostCallsByDefault));
  return budget;
}

Index Budget::transport() const { return open_calls + chunks + readers * wire::kMaxMessageBytes; }

}  // namespace reaxis::server
