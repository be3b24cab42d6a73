#include "client/cli/timings.h"

#include "absl/strings/str_format.h"
#include "core/base/text.h"
#include "core/formats/format.h"

namespace reaxis::cli {
namespace {

std::string TimeText(std::chrono::nanoseconds time) {
  return absl::StrFormat("%.3f ms", std::chrono::duration<double, std::milli>(time).count());
}

}  // namespace

void Timings::AddRun(Clock::time_point start) {
  const std::lock_guard lock(mutex_);
  ++runs_;
  working_ += Clock::now() - start;
}

void Timings::AddCall(Clock::time_point start, const CallReport& report) {
  const std::lock_guard lock(mutex_);
  ++calls_;
  working_ += Clock::now() - start;
  on_server_.queue += report.timings.queue;
  on_server_.upload += report.timings.upload;
  on_server_.compute += report.timings.compute;
  on_server_.send += report.timings.send;
  request_id_ = report.request_id;
}

std::string Timings::Text() const {
  const std::lock_guard lock(mutex_);
  std::string text = Cat("timings: total ", TimeText(Clock::now() - start_), ", of which ",
                         TimeText(working_), " in ");
  if (calls_ == 0) return text + Counted(runs_, "run");
  text += Cat(Counted(calls_, "call"), runs_ > 0 ? " and " + Counted(runs_, "run") : "",
              "; on the server: queue ", TimeText(on_server_.queue), ", upload ",
              TimeText(on_server_.upload), ", compute ", TimeText(on_server_.compute), ", send ",
              TimeText(on_server_.send));
  if (request_id_.empty()) return text;
  return Cat(text, calls_ > 1 ? "; last" : ";", " request id ", Printable(request_id_));
}

}  // namespace reaxis::cli
