// safetensors: the length of a header, the header as JSON, and the tensors' bytes end to end.
#pragma once

#include "core/formats/format.h"

namespace reaxis {

inline constexpr Index kSafetensorsLengthBytes = 8;
inline constexpr std::string_view kSafetensorsMetadataKey = "__metadata__";

// The reader and the writer hold a file to the same limits.
inline constexpr Index kMaxSafetensorsHeader = 100'000'000;
inline constexpr std::size_t kMaxMetadataKeys = 300'000;

// "F32", "BF16". Empty for complex128, which the format lacks.
std::string SafetensorsCode(DType dtype);

bool IsSafetensors(std::string_view head);
absl::StatusOr<TensorFile> ReadSafetensors(FileOrPipe& input, HeaderBudget& budget);

// A file whose header has been counted against a budget, and not yet kept.
struct CountedShard {
  std::shared_ptr<Store> header;
  std::shared_ptr<Store> data;
  std::size_t tensors = 0;
};

// The two halves of ReadSafetensors. A checkpoint counts all of its shards before it adds any.
absl::StatusOr<CountedShard> CountShard(FileOrPipe& input, HeaderBudget& budget);
absl::Status AddShard(const CountedShard& shard, TensorFile& file);

using MetadataView = std::vector<std::pair<std::string_view, std::string_view>>;

// The metadata of the shards together. Where they disagree, the first wins.
std::optional<MetadataView> MetadataOf(std::span<const Shard> shards);

// Keeps the origin's metadata.
absl::Status WriteSafetensors(const Contents& contents, Output& output);

// Writes the jobs as one file, with the metadata of `shards`.
absl::Status WriteShard(std::span<const Job* const> jobs, std::span<const Shard> shards,
                        Output& output);

}  // namespace reaxis
