#include "client/embedded/memory_gate.h"

#include <algorithm>
#include <chrono>

namespace reaxis::embedded {
namespace {

constexpr std::chrono::milliseconds kTimeBetweenChecks{20};

thread_local int reservations_of_this_thread = 0;

}  // namespace

absl::Status MemoryGate::Reservation::Take(Index bytes,
                                           absl::FunctionRef<absl::Status()> interrupt) {
  bytes_ = std::min(bytes, gate_.largest_);
  std::unique_lock lock(gate_.mutex_);
  const auto place = gate_.queue_.insert(gate_.queue_.end(), this);
  absl::Status status;
  while (status.ok() && share_ == nullptr) {
    const bool is_next = gate_.queue_.front() == this && bytes_ <= gate_.free_;
    if (is_next || reservations_of_this_thread > 0) {
      share_ = &gate_.free_;
    } else if (bytes_ <= gate_.free_for_passing_) {
      share_ = &gate_.free_for_passing_;
    } else {
      lock.unlock();
      status = interrupt();
      lock.lock();
      gate_.changed_.wait_for(lock, kTimeBetweenChecks, [&] {
        return gate_.queue_.front() == this && bytes_ <= gate_.free_;
      });
    }
  }
  gate_.queue_.erase(place);
  gate_.changed_.notify_all();
  if (share_ != nullptr) {
    *share_ -= bytes_;
    ++reservations_of_this_thread;
  }
  return status;
}

MemoryGate::Reservation::~Reservation() {
  if (share_ == nullptr) return;
  --reservations_of_this_thread;
  const std::lock_guard lock(gate_.mutex_);
  *share_ += bytes_;
  gate_.changed_.notify_all();
}

}  // namespace reaxis::embedded
