// Hands out memory and spill. A call reserves all that its plan needs at once, and never more. Only
// streamed images, which come before the plan, have a reservation of their own.
#pragma once

#include <condition_variable>
#include <list>
#include <mutex>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "reaxis/tensor.h"
#include "server/clock.h"

namespace reaxis::server {

struct Resources {
  Index memory = 0;  // For a plan's buffers.
  Index chunks = 0;  // For the message that an upload is reading.
  Index spill = 0;

  bool operator==(const Resources&) const = default;
};

// Small and large calls each go in order of arrival. Large calls together leave an eighth of the
// memory free, and small calls pass a waiting large one only within that eighth, so neither kind
// starves the other. Safe across threads.
class Admission {
 public:
  // The resources that one call holds. They are given back on destruction.
  class Reservation {
   public:
    Reservation(Admission& admission, const Resources& demand);
    Reservation(const Reservation&) = delete;
    Reservation& operator=(const Reservation&) = delete;
    ~Reservation();

    // Blocks until the demand is granted, `timeout` passes (busy), or `interrupt` gives an error.
    // It is ABORTED if resident tensors have left too little for this demand.
    absl::Status Wait(Duration timeout, absl::FunctionRef<absl::Status()> interrupt);

    // Keeps granted memory for a resident tensor. Calls then have that much less to plan with.
    void MakeResident();

   private:
    friend class Admission;

    Resources& use() const;

    Admission& admission_;
    const Resources demand_;
    const bool small_;
    bool granted_ = false;
    bool resident_ = false;
    std::condition_variable wake_;
  };

  struct Load {
    Resources reserved;
    int queued = 0;
    Index resident = 0;  // Beside `reserved`.
  };

  explicit Admission(const Resources& capacity);

  // The largest demand that can be granted beside the resident tensors.
  Resources largest() const;
  // The most that those may hold together.
  Index resident_share() const;
  bool IsSmall(const Resources& demand) const;

  Load load() const;

 private:
  void GrantInOrder();

  const Resources capacity_;
  const Resources small_share_;
  const Resources largest_;
  mutable std::mutex mutex_;
  std::list<Reservation*> queue_;
  Resources small_use_;
  Resources large_use_;
  Resources resident_use_;
};

}  // namespace reaxis::server
