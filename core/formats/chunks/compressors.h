// The compression libraries, each of which a build may lack.
#pragma once

#include "core/formats/chunks/codecs.h"

namespace reaxis {

// Fails if this build lacks the library, or the library cannot take a chunk of that size.
absl::Status CheckCompressor(Codec::Kind kind, Index chunk_bytes);

// The most that any compressor makes of so many bytes.
Index CompressedBound(Index bytes);

// What the library allocates to compress a chunk, where that passes a thread's usual scratch.
Index CompressorMemory(const Codec& codec, Index chunk_bytes);

// Each returns how much of `into` it filled.
absl::StatusOr<Index> Compress(const Codec& codec, std::span<const std::byte> from,
                               std::span<std::byte> into);
absl::StatusOr<Index> Decompress(Codec::Kind kind, std::span<const std::byte> from,
                                 std::span<std::byte> into);

}  // namespace reaxis
