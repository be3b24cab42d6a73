// A "busy" status is a RESOURCE_EXHAUSTED that waiting may cure. The server tells it from the other
// kind by the trailer kRetryableKey.
#pragma once

#include <string>

#include "absl/status/status.h"
#include "absl/strings/cord.h"
#include "wire/protocol.h"

namespace reaxis::wire {

inline absl::Status Busy(const std::string& message) {
  absl::Status status = absl::ResourceExhaustedError(message);
  status.SetPayload(kRetryableKey, absl::Cord());
  return status;
}

inline bool IsBusy(const absl::Status& status) {
  return status.GetPayload(kRetryableKey).has_value();
}

}  // namespace reaxis::wire
