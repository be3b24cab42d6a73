#pragma once

#include <chrono>
#include <string>

#include "absl/time/time.h"

namespace reaxis::server {

using Clock = std::chrono::steady_clock;
using Duration = Clock::duration;

// "30s", "500ms": as a flag takes it.
inline std::string FormatDuration(Duration time) {
  return absl::FormatDuration(absl::FromChrono(time));
}

// Adds the length of its own life to `total`.
class Stopwatch {
 public:
  explicit Stopwatch(Duration& total) : total_(total) {}
  Stopwatch(const Stopwatch&) = delete;
  Stopwatch& operator=(const Stopwatch&) = delete;
  ~Stopwatch() { total_ += Clock::now() - start_; }

 private:
  Duration& total_;
  Clock::time_point start_ = Clock::now();
};

}  // namespace reaxis::server
