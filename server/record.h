#pragma once

#include <string>

#include "absl/status/status.h"
#include "wire/protocol.h"
#include "wire/reply.h"

namespace reaxis::server {

// What is known about one call, for its summary, its log line and the metrics.
struct CallRecord {
  wire::Method method{};
  std::string id;
  std::string peer;
  std::string input;  // The first input's dtype and shape.
  std::string chain;
  Index received_bytes = 0;
  Index sent_bytes = 0;
  wire::Summary times;
  absl::Status status;
};

}  // namespace reaxis::server
