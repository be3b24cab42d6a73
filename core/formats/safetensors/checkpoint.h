// Checkpoints: safetensors files in one folder, with an index that says which holds what.
#pragma once

#include "core/formats/format.h"

namespace reaxis {

class OutputFolder;

bool IsCheckpointIndex(std::string_view head);

// The path of the folder's one index or, if it has none, of its one safetensors file.
absl::StatusOr<std::string> IndexOrLoneShard(const std::string& folder);

// `input` is the index. The members are those of all the shards.
absl::StatusOr<TensorFile> ReadCheckpoint(FileOrPipe& input, HeaderBudget& budget);

// Writes each result to the shard that its member came from, and copies the small files that lie
// beside the shards. The origin must be a checkpoint. Returns a note on what was not copied.
absl::StatusOr<std::string> WriteCheckpoint(const Contents& contents, OutputFolder& folder);

}  // namespace reaxis
