// The codecs that the chunked formats share. Nothing here does I/O, and all is safe across threads.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/tensor/shape.h"

namespace reaxis {

struct Codec {
  enum Kind {
    kZstd,
    kGzip,
    kZlib,        // Deflate in zlib's wrapper, which HDF5 calls gzip.
    kBlosc,       // Written with LZ4 on shuffled bytes. It reads whatever its header names.
    kShuffle,     // The first bytes of all elements, then the second ones, and so on.
    kCrc32c,      // Four bytes after the data.
    kFletcher32,  // The same, as HDF5 computes it.
  };

  Kind kind;
  int level = 0;           // For compressing.
  Index element_size = 1;  // For shuffling, which Blosc does too.
};

// Such as "zstd".
std::string_view CodecName(Codec::Kind kind);

// The codecs between a chunk and its stored bytes.
class CodecChain {
 public:
  // `codecs` are in the order in which they encode. Fails if this build lacks the library of one,
  // and names the package.
  static absl::StatusOr<CodecChain> Create(std::vector<Codec> codecs, Index chunk_bytes);

  const std::vector<Codec>& codecs() const { return codecs_; }

  // For ChunkLayout. Leaving codecs out of a chain never makes it larger.
  Index scratch_bytes() const;

  // Has `fetch` fill a span with the `stored_size` bytes of a chunk, and decodes them. A chunk that
  // is short, corrupt or too long is an error, to which the caller adds the chunk's name.
  absl::Status Decode(Index stored_size,
                      absl::FunctionRef<absl::Status(std::span<std::byte>)> fetch,
                      std::span<std::byte> into, std::span<std::byte> scratch) const;

  // The result lies in `scratch`, or with no codecs is `chunk` itself.
  absl::StatusOr<std::span<const std::byte>> Encode(std::span<const std::byte> chunk,
                                                    std::span<std::byte> scratch) const;

 private:
  CodecChain() = default;

  std::vector<Codec> codecs_;
  Index chunk_bytes_ = 0;
  Index buffer_bytes_ = 0;  // The most that the chunk takes after any of the codecs.
  Index buffers_ = 0;
};

// Repeats the bytes of one element all through `chunk`.
void FillChunk(std::span<std::byte> chunk, std::span<const std::byte> element);

}  // namespace reaxis
