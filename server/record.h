#pragma once

#include <string>

#include "absl/status/status.h"
#include "server/stream.h"
#include "wire/protocol.h"
#include "wire/reply.h"
#include "wire/request.h"

namespace reaxis::server {

// What is known about one call, for its summary, its log line and the metrics.
struct CallRecord {
  wire::Method method{};
  std::string id;
  std::string peer;
  bool has_callers_id = false;
  std::string trace_id;
  std::string input;         // The first input's dtype and shape.
  std::string other_inputs;  // The name, dtype and shape of each of the rest.
  std::string pipeline;      // Only ever a name from the operator's folder.
  std::string chain;
  Index received_bytes = 0;
  Index sent_bytes = 0;
  wire::Summary times;
  absl::Status status;
};

// The record of a new call. It has the caller's id if that is fit to log, and otherwise a new one.
CallRecord StartRecord(wire::Method method, const Stream& stream);

// Enters the request's inputs and chain.
void NoteRequest(const wire::Request& request, CallRecord& record);

}  // namespace reaxis::server
