#include "server/log.h"

#include <fcntl.h>
#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <memory>
#include <string>

#include "core/base/text.h"

namespace reaxis::server {
namespace {

// These keep a line shorter than PIPE_BUF, so that a pipe takes it whole or not at all.
constexpr std::size_t kLongestValue = 200;
constexpr std::size_t kLongestMessage = 1000;
constexpr std::size_t kUsualLine = 512;

struct Log {
  spdlog::logger logger{"", std::make_shared<spdlog::sinks::stderr_sink_mt>()};
  LogFormat format = LogFormat::kText;
};

Log& TheLog() {
  static auto* const log = new Log;
  return *log;
}

// A message and its fields, as logfmt or as the members of a JSON object.
class Line {
 public:
  explicit Line(std::string_view message) {
    text_.reserve(kUsualLine);
    if (json_) {
      text_ += "\"message\":";
      Quote(message, kLongestMessage);
    } else {
      text_ += Printable(message, kLongestMessage);
    }
  }

  // For a value that needs no escaping.
  void Word(const char* key, std::string_view value) {
    Key(key);
    const std::string_view quote = json_ ? "\"" : "";
    text_.append(quote).append(value).append(quote);
  }

  void Text(const char* key, std::string_view value, std::size_t limit = kLongestValue) {
    if (value.empty()) return;
    Key(key);
    Quote(value, limit);
  }

  void Number(const char* key, Index value) {
    Key(key);
    absl::StrAppend(&text_, value);
  }

  void Milliseconds(const char* key, std::chrono::nanoseconds time) {
    Key(key);
    const auto microseconds = std::chrono::round<std::chrono::microseconds>(time).count();
    absl::StrAppend(&text_, microseconds / 1000, ".",
                    absl::Dec(microseconds % 1000, absl::kZeroPad3));
  }

  void Write(spdlog::level::level_enum level) const {
    TheLog().logger.log(level, spdlog::string_view_t(text_));
  }

 private:
  void Key(const char* key) {
    absl::StrAppend(&text_, json_ ? ",\"" : " ", key, json_ ? "\":" : "=");
  }

  // Printable leaves valid UTF-8 without control characters, so only these two need escaping.
  void Quote(std::string_view value, std::size_t limit) {
    const auto is_plain = [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; };
    text_ += '"';
    if (value.size() <= limit && std::ranges::all_of(value, is_plain)) {
      text_ += value;
    } else {
      for (const char c : Printable(value, limit)) {
        if (c == '"' || c == '\\') text_ += '\\';
        text_ += c;
      }
    }
    text_ += '"';
  }

  const bool json_ = TheLog().format == LogFormat::kJson;
  std::string text_;
};

void MakeStderrNonBlocking() {
  struct stat status{};
  if (::fstat(STDERR_FILENO, &status) != 0 || S_ISREG(status.st_mode)) return;
  // The flag belongs to the open file, which a shell may share, so open one of our own if possible.
  if (const int own = ::open("/proc/self/fd/2", O_WRONLY | O_NONBLOCK | O_NOCTTY); own >= 0) {
    ::dup2(own, STDERR_FILENO);
    ::close(own);
  } else {
    ::fcntl(STDERR_FILENO, F_SETFL, ::fcntl(STDERR_FILENO, F_GETFL) | O_NONBLOCK);
  }
  // This makes room for thousands of lines, so that a reader who only pauses loses none.
  if (S_ISFIFO(status.st_mode)) ::fcntl(STDERR_FILENO, F_SETPIPE_SZ, 1 << 20);
}

}  // namespace

void StartLogging(LogFormat format, LogLevel level) {
  MakeStderrNonBlocking();
  Log& log = TheLog();
  log.format = format;
  log.logger.set_pattern(format == LogFormat::kJson
                             ? R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ","level":"%l",%v})"
                             : "%Y-%m-%dT%H:%M:%S.%eZ %l %v",
                         spdlog::pattern_time_type::utc);
  log.logger.set_level(level == LogLevel::kInfo ? spdlog::level::info : spdlog::level::warn);
  log.logger.set_error_handler([](const std::string&) {});
}

void LogInfo(std::string_view message) { Line(message).Write(spdlog::level::info); }

void LogWarning(std::string_view message) { Line(message).Write(spdlog::level::warn); }

void LogCall(const CallRecord& record) {
  const auto level = record.status.ok() ? spdlog::level::info : spdlog::level::warn;
  if (!TheLog().logger.should_log(level)) return;
  Line line("call");
  line.Word("request_id", record.id);
  if (!record.trace_id.empty()) line.Word("trace_id", record.trace_id);
  line.Word("method", wire::MethodName(record.method));
  line.Word("code", absl::StatusCodeToString(record.status.code()));
  line.Text("peer", record.peer);
  line.Text("pipeline", record.pipeline, kLongestValue / 2);
  line.Text("input", record.input);
  line.Text("other_inputs", record.other_inputs,
            record.status.ok() ? kLongestMessage : kLongestValue);
  line.Text("chain", record.chain);
  line.Number("received_bytes", record.received_bytes);
  line.Number("sent_bytes", record.sent_bytes);
  line.Milliseconds("queue_ms", record.times.queue);
  line.Milliseconds("upload_ms", record.times.upload);
  line.Milliseconds("compute_ms", record.times.compute);
  line.Milliseconds("send_ms", record.times.send);
  line.Text("error", FromAbsl(record.status.message()), kLongestMessage);
  line.Write(level);
}

}  // namespace reaxis::server
