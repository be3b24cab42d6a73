// Where results go, and in which format.
#pragma once

#include <string>

#include "client/cli/inputs.h"
#include "client/cli/request.h"

namespace reaxis::cli {

struct Destination {
  std::string path;
  const Format* format = nullptr;  // If null, the results are printed for a person.
  bool folder = false;             // Whether `path` is the new folder of a checkpoint.

  // How the sinks that the runs will get can be written.
  Access access() const;
  // Whether results appear on the screen while they are computed.
  bool streams_to_terminal() const;
};

absl::StatusOr<Destination> ChooseDestination(const Request& request, const TensorFile& origin);

// Refuses an output that would replace an input and lose tensors of it. `carries` is whether the
// first input's other members are written too.
absl::Status CheckNothingIsLost(const Request& request, const Inputs& inputs, bool carries);

// Refuses --chunks and the like where they would have no effect.
absl::Status CheckWriteOptions(const Contents& contents, const Destination& destination);

// Runs the jobs. A file or a folder appears whole, or not at all.
absl::Status Write(const Contents& contents, const Destination& destination, bool quiet);

}  // namespace reaxis::cli
