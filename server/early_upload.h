// The shape of an image is in its bytes, so one that is streamed must arrive before the call can be
// planned, and with it the streamed inputs that come before it.
#pragma once

#include "server/job_runner.h"

namespace reaxis::server {

bool StreamsAnImage(const wire::Request& request);

// Reads those inputs from the caller and gives them stores. They are kept in the memory for open
// calls if they take a small part of it, and otherwise in spill that they reserve.
absl::Status ReceiveImages(JobRunner& runner, Job& job);

}  // namespace reaxis::server
