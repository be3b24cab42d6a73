// The files that a command reads, and the tensors that it picks from them.
#pragma once

#include <deque>
#include <string>
#include <vector>

#include "client/cli/request.h"
#include "core/pipelines/folder.h"

namespace reaxis::cli {

// Move it, and never copy it: `picked` points into `contents`.
struct InputFile {
  std::string path;
  TensorFile contents;
  // In the order of the globs, and for each in that of the file.
  std::vector<const Member*> picked;
  std::vector<const Member*> coordinates;  // In the order of the file.

  bool IsCoordinate(const Member& member) const;

  // What messages call a member.
  std::string Label(const Member& member) const;
  // The member's tensor, or why it cannot be read.
  absl::StatusOr<Input> Open(const Member& member) const;
};

// The results of --each along a new first axis, and the chain that moves that axis to --axis.
struct Batch {
  Input tensor;
  Chain join;
  Index memory = 0;  // That it holds.
};

struct Inputs {
  std::deque<InputFile> files;        // The command's operands.
  std::deque<InputFile> named_files;  // Those that --with names.
  std::vector<Input> named;           // The tensor of each of those.
  std::optional<Batch> batch;
  PipelineFolder folder;  // Of --pipelines. The caller of OpenInputs sets it.

  // The members of `file` that no operand picks, in their order. Several may name that file.
  std::vector<const Member*> Unpicked(const InputFile& file) const;
};

// Whether both paths lead to one file or folder.
bool IsSameFile(const std::string& a, const std::string& b);

// Says on standard error what the readers skipped or assumed.
absl::StatusOr<Inputs> OpenInputs(const Request& request, SpoolSpace& space, HeaderBudget& budget);

}  // namespace reaxis::cli
