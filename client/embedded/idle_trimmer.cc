#include "client/embedded/idle_trimmer.h"

#include <system_error>

namespace reaxis::embedded {

void IdleTrimmer::NoteUse() {
  constexpr std::chrono::seconds kIdleTime{2};
  const std::lock_guard lock(mutex_);
  due_ = std::chrono::steady_clock::now() + kIdleTime;
  if (is_waiting_) return;
  try {
    thread_ = std::jthread([this](const std::stop_token& stop) { TrimWhenDue(stop); });
    is_waiting_ = true;
  } catch (const std::system_error&) {
    pool_.Trim();
  }
}

void IdleTrimmer::TrimWhenDue(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (!stop.stop_requested() && std::chrono::steady_clock::now() < due_) {
    const auto due = due_;
    stopped_.wait_until(lock, stop, due, [] { return false; });
  }
  pool_.Trim();
  is_waiting_ = false;
}

}  // namespace reaxis::embedded
