// What the program tells a person: text, messages and progress.
#pragma once

#include <chrono>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "core/io/stores.h"

namespace reaxis::cli {

// To standard output.
absl::Status Print(std::string_view text);

// As Printable, but of any length and with its line ends. For text that a server had a hand in.
std::string PrintableLines(std::string_view text);

// "reaxis: message" to standard error.
void Say(std::string_view message);

// Safe from any thread.
void EraseProgress();

// One line on standard error, if that is a terminal and the work turns out to be long.
class ProgressBar {
 public:
  ProgressBar(std::string label, bool wanted);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { EraseProgress(); }

  // Adds a part of the work, and returns what to tell how much of that part is done.
  ProgressFunction AddPart(Index bytes);

 private:
  using Clock = std::chrono::steady_clock;

  void Draw();

  std::string label_;
  bool shown_;
  double total_ = 0;
  double done_ = 0;
  Clock::time_point start_ = Clock::now();
  Clock::time_point next_draw_;
};

}  // namespace reaxis::cli
