#pragma once

#include <chrono>
#include <ctime>
#include <string>

#include "absl/time/time.h"

namespace reaxis::server {

using Clock = std::chrono::steady_clock;
using Duration = Clock::duration;

// The processor time that the calling thread has used.
inline Duration ThreadProcessorTime() {
  timespec time{};
  ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

// Writes a time as a flag takes it, such as "30s" or "500ms".
inline std::string FormatDuration(Duration time) {
  return absl::FormatDuration(absl::FromChrono(time));
}

// Adds the time from its construction to its destruction to `total`.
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
