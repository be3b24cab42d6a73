#pragma once

#include <chrono>
#include <mutex>
#include <string>

#include "reaxis/client.h"

namespace reaxis::cli {

// What --timings says: where a command's time went, summed over its runs. Safe across threads.
class Timings {
 public:
  using Clock = std::chrono::steady_clock;

  // Each adds work that began at `start` and has just ended.
  void AddRun(Clock::time_point start);
  void AddCall(Clock::time_point start, const CallReport& report);

  // The total counts from the construction.
  std::string Text() const;

 private:
  const Clock::time_point start_ = Clock::now();
  mutable std::mutex mutex_;
  Index runs_ = 0;
  Index calls_ = 0;
  Clock::duration working_{0};
  CallTimings on_server_;
  std::string request_id_;  // Of the last call.
};

}  // namespace reaxis::cli
