#include "client/cli/terminal.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstdio>
#include <memory>

#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "core/base/status.h"
#include "core/io/pipe.h"

namespace reaxis::cli {
namespace {

constexpr std::chrono::milliseconds kFirstDraw{500};
constexpr std::chrono::milliseconds kBetweenDraws{100};

std::atomic<bool> progress_is_drawn = false;

void WriteError(const std::string& text) { std::fputs(text.c_str(), stderr); }

int TerminalWidth() {
  winsize size = {};
  return ::ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace

absl::Status Print(std::string_view text) {
  REAXIS_ASSIGN_OR_RETURN(const File out, DuplicateStream(STDOUT_FILENO, "standard output"));
  return WritePipe(out, AsBytes(text));
}

std::string PrintableLines(std::string_view text) {
  std::string result;
  for (const absl::string_view line : absl::StrSplit(ToAbsl(text), '\n')) {
    result += Printable(FromAbsl(line), std::string::npos) + "\n";
  }
  if (text.ends_with('\n')) result.pop_back();
  return result;
}

void Say(std::string_view message) {
  EraseProgress();
  WriteError("reaxis: " + PrintableLines(message));
}

void EraseProgress() {
  if (progress_is_drawn.exchange(false)) WriteError("\r\x1b[K");
}

ProgressBar::ProgressBar(std::string label, bool wanted)
    : label_(std::move(label)),
      shown_(wanted && ::isatty(STDERR_FILENO) != 0),
      next_draw_(start_ + kFirstDraw) {}

ProgressFunction ProgressBar::AddPart(Index bytes) {
  if (!shown_) return {};
  const auto weight = static_cast<double>(bytes);
  total_ += weight;
  return [this, weight, last = std::make_shared<double>(0)](double fraction) {
    done_ += weight * (fraction - std::exchange(*last, fraction));
    if (Clock::now() >= next_draw_ && done_ > 0) Draw();
  };
}

void ProgressBar::Draw() {
  const Clock::time_point now = Clock::now();
  next_draw_ = now + kBetweenDraws;
  const double fraction = std::min(done_ / total_, 1.0);
  const double rate = done_ / std::chrono::duration<double>(now - start_).count();
  const auto left = static_cast<Index>(std::ceil(std::clamp((total_ - done_) / rate, 0.0, 1e9)));
  const std::string figures =
      absl::StrFormat("%3d%% %10s/s  %d:%02d left", static_cast<int>(100 * fraction),
                      FormatBytes(static_cast<Index>(std::min(rate, 1e18))), left / 60, left % 60);
  // A line that wraps could not be drawn over.
  const Index room = TerminalWidth() - 1;
  const Index width = std::clamp<Index>(room - std::ssize(label_) - std::ssize(figures) - 4, 0, 30);
  std::string bar(static_cast<std::size_t>(fraction * static_cast<double>(width)), '#');
  bar.resize(width, '-');
  progress_is_drawn = true;
  WriteError(Cat("\r", Cat(label_, " [", bar, "] ", figures).substr(0, room), "\x1b[K"));
}

}  // namespace reaxis::cli
