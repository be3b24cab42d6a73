#include "server/config.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <cmath>
#include <cstdlib>
#include <functional>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "core/base/machine.h"
#include "core/base/status.h"
#include "reaxis/version.h"

namespace reaxis::server {
namespace {

// How one kind of value is named in the help, and read into its field.
struct Value {
  const char* type;  // Null for a switch, which needs no value.
  std::function<absl::Status(const std::string&)> parse;
};

struct Flag {
  const char* name;
  Value value;
  std::string fallback;  // Empty leaves the field as it is.
  const char* help;
};

absl::Status NotA(const std::string& text, const std::string& what) {
  return Invalid(Quoted(text), " is not ", what);
}

Value Path(std::string& field) {
  return {"PATH", [&field](const std::string& text) {
            field = text;
            return absl::OkStatus();
          }};
}

Value Switch(bool& field) {
  return {nullptr, [&field](const std::string& text) {
            return absl::SimpleAtob(text, &field) ? absl::OkStatus() : NotA(text, "true or false");
          }};
}

template <typename Field>
Value Listener(Field& field) {
  return {"ADDRESS", [&field](const std::string& text) -> absl::Status {
            REAXIS_ASSIGN_OR_RETURN(field, wire::Address::Parse(text));
            return absl::OkStatus();
          }};
}

// Also takes "1e12".
template <typename Integer>
Value Count(Integer& field, Integer most) {
  return {"N", [&field, most](const std::string& text) {
            double count = 0;
            if (!absl::SimpleAtod(text, &count) || count < 1 || count > static_cast<double>(most) ||
                count != std::floor(count)) {
              return NotA(text, Cat("a whole number from 1 to ", most));
            }
            field = static_cast<Integer>(count);
            return absl::OkStatus();
          }};
}

Value Size(Index& field, Index least, Index most = Index{1} << 60) {
  return {"SIZE", [&field, least, most](const std::string& text) -> absl::Status {
            REAXIS_ASSIGN_OR_RETURN(field, ParseBytes(text));
            if (field >= least && field <= most) return absl::OkStatus();
            return NotA(text, Cat("a size from ", FormatBytes(least), " to ", FormatBytes(most)));
          }};
}

// The upper bound is there because gRPC counts milliseconds in 32 bits.
Value Time(Duration& field) {
  return {"TIME", [&field](const std::string& text) {
            absl::Duration time;
            if ((!absl::ParseDuration(text, &time) && !absl::ParseDuration(text + "s", &time)) ||
                time < absl::Milliseconds(1) || time > absl::Hours(240)) {
              return NotA(text, "a time from 1ms to 240h, such as 500ms, 30s or 5m");
            }
            field = absl::ToChronoNanoseconds(time);
            return absl::OkStatus();
          }};
}

// The words are in the order of the enum's values.
template <typename Enum>
Value Choice(Enum& field, const char* first, const char* second) {
  return {"WORD", [&field, first, second](const std::string& text) {
            if (text != first && text != second) return NotA(text, Cat(first, " or ", second));
            field = static_cast<Enum>(text == first ? 0 : 1);
            return absl::OkStatus();
          }};
}

std::vector<Flag> Flags(Config& config) {
  constexpr Index kKiB = 1024;
  return {
      {"listen", Listener(config.listen), "127.0.0.1:50051",
       "HOST:PORT or unix:PATH. Port 0 picks a free one"},
      {"metrics-listen", Listener(config.metrics_listen), "",
       "HOST:PORT for Prometheus; off unless given"},
      {"kserve-listen", Listener(config.kserve_listen), "",
       "HOST:PORT or unix:PATH for KServe v2; off unless given"},
      {"pipelines", Path(config.pipelines), "",
       "Folder of NAME.chain and NAME.npy; SIGHUP reloads it"},
      {"pipelines-only", Switch(config.pipelines_only), "", "Refuse calls that name no pipeline"},
      {"threads", Count(config.threads, 4096), Cat(UsableCores()),
       "Threads that compute; the cores in the CPU quota"},
      {"memory-limit", Size(config.memory_limit, 64 * kKiB), Cat(UsableMemory() >> 21, "MiB"),
       "Memory for all calls; half of the memory quota"},
      {"spill-dir", Path(config.spill_dir), "",
       "Folder for what does not fit; $TMPDIR, or /var/tmp"},
      {"spill-limit", Size(config.spill_limit, 0), "64GiB", "Disk for all calls; 0 never spills"},
      {"max-output", Size(config.max_output, 1), "64GiB", "Results of one call"},
      {"max-work", Count(config.max_work, Index{1} << 62), "1e13",
       "Element operations in one call"},
      {"max-pixels", Count(config.max_pixels, Index{1} << 62), "134217728",
       "Pixels in one JPEG or PNG"},
      {"max-calls", Count(config.max_calls, 1 << 16), "",
       "Calls at once, queued ones included; as memory allows"},
      {"receive-window", Size(config.receive_window, 64 * kKiB, kKiB * kKiB * kKiB), "1MiB",
       "Unread upload for each call; see docs/operations.md"},
      {"kserve-max-message", Size(config.kserve_max_message, kKiB, 2047 * kKiB * kKiB), "64MiB",
       "The largest request of KServe"},
      {"queue-timeout", Time(config.queue_timeout), "10s", "Wait for memory and spill"},
      {"request-timeout", Time(config.request_timeout), "10s", "Wait for a call's first message"},
      {"stall-timeout", Time(config.stall_timeout), "30s", "Wait for a caller to move 1 MiB"},
      {"drain-timeout", Time(config.drain_timeout), "20s", "Wait for running calls on SIGTERM"},
      {"max-connection-age", Time(config.max_connection_age), "5m",
       "Age at which a client is asked to reconnect"},
      {"tls-cert", Path(config.tls_cert), "", "PEM certificate chain; turns TLS on"},
      {"tls-key", Path(config.tls_key), "", "PEM private key"},
      {"tls-client-ca", Path(config.tls_client_ca), "", "PEM roots; turns mutual TLS on"},
      {"token-file", Path(config.token_file), "", "Holds the bearer token that calls must carry"},
      {"log-format", Choice(config.log_format, "text", "json"), "text", "text or json"},
      {"log-level", Choice(config.log_level, "info", "warning"), "info",
       "info, or warning for failed calls only"},
  };
}

// `given` is null when the flag is not on the command line.
absl::Status Apply(const Flag& flag, const std::string* given) {
  if (given != nullptr) return WithContext(Cat("--", flag.name), flag.value.parse(*given));
  // CLI11 can read the environment, but its newer versions drop a bad value silently.
  const std::string variable =
      Cat("REAXIS_", absl::StrReplaceAll(absl::AsciiStrToUpper(flag.name), {{"-", "_"}}));
  if (const char* text = std::getenv(variable.c_str()); text != nullptr && *text != '\0') {
    return WithContext(Cat("--", flag.name, " (from ", variable, ")"), flag.value.parse(text));
  }
  return flag.fallback.empty() ? absl::OkStatus() : flag.value.parse(flag.fallback);
}

absl::Status CheckTogether(const Config& config) {
  if (config.tls_cert.empty() != config.tls_key.empty()) {
    return Invalid("--tls-cert and --tls-key go together; give both");
  }
  if (!config.tls_client_ca.empty() && config.tls_cert.empty()) {
    return Invalid("--tls-client-ca needs --tls-cert and --tls-key");
  }
  if (config.pipelines_only && config.pipelines.empty()) {
    return Invalid("--pipelines-only needs --pipelines");
  }
  if (config.metrics_listen && config.metrics_listen->is_unix()) {
    return Invalid("--metrics-listen: Prometheus cannot scrape a Unix socket; write HOST:PORT");
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::optional<Config>> ParseConfig(int argc, const char* const* argv) {
  Config config;
  const std::vector<Flag> flags = Flags(config);
  std::vector<std::string> texts(flags.size());
  CLI::App app("Permutes, computes on and reduces tensors over gRPC.", "reaxis-server");
  app.set_version_flag("--version", Cat("reaxis-server ", Version()));
  app.footer(
      "Each flag is also an environment variable: --memory-limit is REAXIS_MEMORY_LIMIT.\n\n"
      "Example:\n  reaxis-server --listen 0.0.0.0:50051 --memory-limit 2GiB --spill-dir /scratch");
  app.option_defaults()->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
  for (std::size_t i = 0; i < flags.size(); ++i) {
    if (flags[i].value.type == nullptr) {
      app.add_flag(Cat("--", flags[i].name), texts[i], std::string(flags[i].help));
      continue;
    }
    app.add_option(Cat("--", flags[i].name), texts[i], std::string(flags[i].help))
        ->type_name(flags[i].value.type)
        ->default_str(flags[i].fallback);
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& answered) {
    app.exit(answered);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    return Invalid(Printable(error.what(), 400), "; see --help");
  }
  for (std::size_t i = 0; i < flags.size(); ++i) {
    const bool given = app.count(Cat("--", flags[i].name)) > 0;
    REAXIS_RETURN_IF_ERROR(Apply(flags[i], given ? &texts[i] : nullptr));
  }
  REAXIS_RETURN_IF_ERROR(CheckTogether(config));
  return config;
}

}  // namespace reaxis::server
