// From a command and its inputs to the chains that do its work.
#pragma once

#include <string>
#include <vector>

#include "client/cli/inputs.h"
#include "client/cli/request.h"

namespace reaxis::cli {

// What becomes of one tensor of a file, or of all the inputs of stack or concat.
struct Task {
  const Member* member = nullptr;
  std::string name;   // That the result keeps. May be empty.
  std::string label;  // For errors, where a file has several tensors. Otherwise empty.
  std::string chain;
  std::vector<Input> inputs;  // None where the member is passed on as it is stored.
};

// With a `container` to write, the first file's members that were not picked go along.
absl::StatusOr<std::vector<Task>> MakeTasks(const Request& request, const Inputs& inputs,
                                            const Format* container);

}  // namespace reaxis::cli
