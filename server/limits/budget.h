// How the memory limit is divided, so that the process stays within it plus 128 MiB.
#pragma once

#include "absl/status/statusor.h"
#include "server/config.h"

namespace reaxis::server {

// Three quarters of the limit go to plans. The last quarter and 80 of the 128 MiB go to messages,
// which gRPC receives whole and outside the buffer pool. The rest is the program itself.
struct Budget {
  static absl::StatusOr<Budget> Make(const Config& config);

  Index plans = 0;       // For the buffer pool.
  Index chunks = 0;      // For the message that each admitted upload is reading.
  Index open_calls = 0;  // For `per_call` and the request of each call, admitted or not.
  Index per_call = 0;    // What a call costs by being open: its receive window and its thread.
  int readers = 0;       // How many calls may be reading a request, whose size is not yet known.
  int calls = 0;         // How many calls may be open.

  // With --kserve-listen, its requests have a room of their own, most of which plans give up. The
  // largest of them is --kserve-max-message, unless the memory limit is too small for that.
  Index kserve_room = 0;
  Index kserve_message = 0;

  // The most memory that gRPC holds beside that room, while callers keep to the protocol.
  Index transport() const;
};

}  // namespace reaxis::server
