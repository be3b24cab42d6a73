#pragma once

#include <functional>
#include <span>

#include "absl/status/status.h"
#include "reaxis/io.h"

namespace reaxis {

// Calls `fill` with a sequential sink for one output of `spec`, and gives `append` the PNG file of
// what is written there. Takes bool, uint8 and uint16, as [h,w] or [h,w,1 to 4].
absl::Status EncodePng(const TensorSpec& spec, const std::function<absl::Status(Sink&)>& fill,
                       const std::function<absl::Status(std::span<const std::byte>)>& append);

}  // namespace reaxis
