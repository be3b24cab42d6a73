#include "server/limits/admission.h"

#include <algorithm>

#include "core/base/status.h"
#include "wire/retryable.h"

namespace reaxis::server {
namespace {

// A small call is bounded in bytes too, so that a few stalled callers cannot fill a large share.
constexpr Index kLargestSmallCall = Index{4} << 20;
constexpr std::chrono::milliseconds kInterruptInterval{100};

Resources operator+(const Resources& a, const Resources& b) {
  return {a.memory + b.memory, a.chunks + b.chunks, a.spill + b.spill};
}

Resources operator-(const Resources& a, const Resources& b) {
  return {a.memory - b.memory, a.chunks - b.chunks, a.spill - b.spill};
}

bool Fits(const Resources& demand, const Resources& room) {
  return demand.memory <= room.memory && demand.chunks <= room.chunks && demand.spill <= room.spill;
}

}  // namespace

Admission::Admission(const Resources& capacity)
    : capacity_(capacity),
      small_share_{capacity.memory / 8, capacity.chunks / 8, 0},
      largest_(capacity - small_share_) {}

Resources Admission::largest() const {
  const std::lock_guard lock(mutex_);
  return largest_ - resident_use_;
}

Index Admission::resident_share() const {
  constexpr Index kLeftToCalls = Index{1} << 20;
  return std::max<Index>(largest_.memory - kLeftToCalls, 0) / 4 * 3;
}

bool Admission::IsSmall(const Resources& demand) const {
  return demand.memory <= kLargestSmallCall - demand.chunks &&
         Fits(demand, {small_share_.memory / 2, small_share_.chunks / 2, 0});
}

Admission::Load Admission::load() const {
  const std::lock_guard lock(mutex_);
  return {small_use_ + large_use_, static_cast<int>(queue_.size()), resident_use_.memory};
}

void Admission::GrantInOrder() {
  const Resources all = capacity_ - resident_use_;
  const Resources large_share = largest_ - resident_use_;
  bool small_waits = false;
  bool large_waits = false;
  for (auto next = queue_.begin(); next != queue_.end();) {
    Reservation& call = **next;
    Resources& use = call.use();
    bool& waits = call.small_ ? small_waits : large_waits;
    const Resources& share = !call.small_ ? large_share : large_waits ? small_share_ : all;
    // No call passes a waiting small one, because it might take what that one is waiting for.
    if (waits || small_waits || !Fits(call.demand_, share - use) ||
        !Fits(call.demand_, all - small_use_ - large_use_)) {
      waits = true;
      ++next;
      continue;
    }
    use = use + call.demand_;
    call.granted_ = true;
    call.wake_.notify_one();
    next = queue_.erase(next);
  }
}

Admission::Reservation::Reservation(Admission& admission, const Resources& demand)
    : admission_(admission), demand_(demand), small_(admission.IsSmall(demand)) {}

absl::Status Admission::Reservation::Wait(Duration timeout,
                                          absl::FunctionRef<absl::Status()> interrupt) {
  if (!Fits(demand_, admission_.largest_)) {
    return absl::ResourceExhaustedError(
        Cat("the call needs ", FormatBytes(demand_.memory), " of memory and ",
            FormatBytes(demand_.spill), " of spill, more than --memory-limit and --spill-limit ",
            "allow one call"));
  }
  const Clock::time_point deadline = Clock::now() + timeout;
  std::unique_lock lock(admission_.mutex_);
  admission_.queue_.push_back(this);
  admission_.GrantInOrder();
  while (!wake_.wait_until(lock, std::min(deadline, Clock::now() + kInterruptInterval),
                           [this] { return granted_; })) {
    if (!Fits(demand_, admission_.largest_ - admission_.resident_use_)) {
      return absl::AbortedError("resident tensors have taken the memory; retry");
    }
    if (Clock::now() >= deadline) {
      return wire::Busy(Cat(
          "waited ", FormatDuration(timeout), " for ", FormatBytes(demand_.memory),
          " of memory (--memory-limit)",
          demand_.spill > 0 ? Cat(" and ", FormatBytes(demand_.spill), " of spill (--spill-limit)")
                            : "",
          " behind other calls; retry later"));
    }
    lock.unlock();
    REAXIS_RETURN_IF_ERROR(interrupt());
    lock.lock();
  }
  return absl::OkStatus();
}

void Admission::Reservation::MakeResident() {
  const std::lock_guard lock(admission_.mutex_);
  REAXIS_CHECK(granted_);
  use() = use() - demand_;
  resident_ = true;
  use() = use() + demand_;
}

Resources& Admission::Reservation::use() const {
  if (resident_) return admission_.resident_use_;
  return small_ ? admission_.small_use_ : admission_.large_use_;
}

Admission::Reservation::~Reservation() {
  const std::lock_guard lock(admission_.mutex_);
  if (granted_) {
    use() = use() - demand_;
  } else {
    admission_.queue_.remove(this);
  }
  admission_.GrantInOrder();
}

}  // namespace reaxis::server
