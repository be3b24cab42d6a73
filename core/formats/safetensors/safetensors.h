// safetensors: the length of a header, the header as JSON, and the tensors' bytes end to end.
#pragma once

#include "core/formats/format.h"

namespace reaxis {

inline constexpr Index kSafetensorsLengthBytes = 8;
inline constexpr std::string_view kSafetensorsMetadataKey = "__metadata__";

inline constexpr Index kMaxSafetensorsHeader = 100'000'000;
// The JSON parser holds several copies of a string.
inline constexpr Index kMaxSafetensorsString = Index{16} << 20;
// A name costs far more memory than its text, so their count is bounded too.
inline constexpr std::size_t kMaxSafetensorsNames = 300'000;

// "F32", "BF16". Empty for complex128, which the format lacks.
std::string SafetensorsCode(DType dtype);

bool IsSafetensors(std::string_view head);
absl::StatusOr<TensorFile> ReadSafetensors(FileOrPipe& input);

// That of all its shards together. Where they disagree, the first wins.
std::optional<Metadata> MetadataOf(const TensorFile& file);

// Keeps the origin's metadata.
absl::Status WriteSafetensors(const Contents& contents, Output& output);

absl::Status WriteShard(std::span<const Job* const> jobs, const std::optional<Metadata>& metadata,
                        Output& output);

}  // namespace reaxis
