#pragma once

#include <algorithm>
#include <string_view>

#include "absl/strings/ascii.h"

namespace reaxis::wire {

// Whether a caller's id for a call is fit to log and to send back.
inline bool IsRequestId(std::string_view id) {
  const auto plain = [](char c) {
    return absl::ascii_isalnum(c) || std::string_view("-_.:/=+").find(c) != std::string_view::npos;
  };
  return !id.empty() && id.size() <= 64 && std::ranges::all_of(id, plain);
}

}  // namespace reaxis::wire
