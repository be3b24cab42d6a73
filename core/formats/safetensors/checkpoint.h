// Sharded checkpoints: safetensors files in one folder, and an index that says which holds what.
#pragma once

#include "core/formats/format.h"

namespace reaxis {

class OutputFolder;

bool IsCheckpointIndex(std::string_view head);

// The path of the one index in a folder. Any other path is returned as it is.
absl::StatusOr<std::string> IndexIfFolder(const std::string& path);

// `input` is the index. The members are those of all the shards.
absl::StatusOr<TensorFile> ReadCheckpoint(FileOrPipe& input);

// Each result goes to the shard that its member came from. The origin must be a checkpoint.
absl::Status WriteCheckpoint(const Contents& contents, OutputFolder& folder);

}  // namespace reaxis
