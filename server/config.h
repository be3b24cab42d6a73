// The server's flags. `reaxis-server --help` says what each means.
#pragma once

#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "reaxis/tensor.h"
#include "server/clock.h"
#include "server/log.h"
#include "wire/address.h"

namespace reaxis::server {

// Every default is in config.cc.
struct Config {
  wire::Address listen;
  std::optional<wire::Address> metrics_listen;
  std::optional<wire::Address> kserve_listen;

  std::string pipelines;  // Empty when not given.
  bool pipelines_only = false;

  int threads = 0;
  Index memory_limit = 0;
  std::string spill_dir;  // Empty when not given.
  Index spill_limit = 0;
  Index max_output = 0;
  Index max_work = 0;
  Index max_pixels = 0;
  int max_calls = 0;  // 0 when not given.
  Index receive_window = 0;
  Index kserve_max_message = 0;

  Duration queue_timeout{};
  Duration request_timeout{};
  Duration stall_timeout{};
  Duration drain_timeout{};
  Duration max_connection_age{};

  std::string tls_cert;
  std::string tls_key;
  std::string tls_client_ca;
  std::string token_file;

  LogFormat log_format = LogFormat::kText;
  LogLevel log_level = LogLevel::kInfo;
};

// Reads the command line and the environment. Gives nothing when it has answered --help or
// --version. An error names the flag.
absl::StatusOr<std::optional<Config>> ParseConfig(int argc, const char* const* argv);

}  // namespace reaxis::server
