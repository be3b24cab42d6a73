// When a small call goes by Apply, which is the cheapest, and when by Transform.
#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <span>

#include "absl/status/status.h"
#include "reaxis/client.h"

namespace reaxis::client {

// Only the server knows how large a call's results are, and an old one lacks Apply. Either refusal
// comes before any work. It is remembered, so that the next call is spared it. Safe across threads.
class UnaryPolicy {
 public:
  // Calls with one signature are taken to give results of one size.
  static std::size_t SignatureOf(const RemoteCall& call, std::span<const Input> inputs);

  bool IsWorthTrying(std::size_t signature) const;

  // Takes the outcome of an Apply, and returns whether to repeat the call by Transform.
  bool NoteRefusal(std::size_t signature, const absl::Status& status);

 private:
  std::atomic<std::chrono::steady_clock::time_point> missing_until_ = {};
  std::array<std::atomic<std::size_t>, 64> too_large_ = {};
};

}  // namespace reaxis::client
