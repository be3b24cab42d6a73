#include "core/formats/chunks/codecs.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <utility>

#include "core/base/status.h"
#include "core/formats/chunks/byte_filters.h"
#include "core/formats/chunks/compressors.h"

namespace reaxis {
namespace {

constexpr Index kChecksumBytes = sizeof(std::uint32_t);

bool IsChecksum(const Codec& codec) {
  return codec.kind == Codec::kCrc32c || codec.kind == Codec::kFletcher32;
}

std::uint32_t Checksum(const Codec& codec, std::span<const std::byte> bytes) {
  return codec.kind == Codec::kCrc32c ? Crc32c(bytes) : Fletcher32(bytes);
}

// Returns the bytes before the checksum.
absl::StatusOr<std::span<std::byte>> Verify(const Codec& codec, std::span<std::byte> bytes) {
  if (std::ssize(bytes) < kChecksumBytes) return Invalid("it is cut short");
  const std::span<std::byte> data = bytes.first(bytes.size() - kChecksumBytes);
  std::uint32_t stored = 0;
  std::memcpy(&stored, data.data() + data.size(), kChecksumBytes);
  if (stored == Checksum(codec, data)) return data;
  return Invalid("it fails its ", CodecName(codec.kind), " checksum");
}

absl::Status WrongSize(Index size, Index wanted) {
  return Invalid(size < wanted ? "it is cut short: it has " : "it is too long: it has ", size,
                 " bytes, and its shape calls for ", wanted);
}

}  // namespace

std::string_view CodecName(Codec::Kind kind) {
  constexpr std::array kNames = {"zstd",    "gzip",   "zlib",      "blosc",
                                 "shuffle", "crc32c", "fletcher32"};
  return kNames[kind];
}

absl::StatusOr<CodecChain> CodecChain::Create(std::vector<Codec> codecs, Index chunk_bytes) {
  CodecChain chain;
  chain.chunk_bytes_ = chain.buffer_bytes_ = chunk_bytes;
  for (const Codec& codec : codecs) {
    if (IsChecksum(codec)) {
      chain.buffer_bytes_ = SaturatingAdd(chain.buffer_bytes_, kChecksumBytes);
    } else if (codec.kind != Codec::kShuffle) {
      REAXIS_RETURN_IF_ERROR(CheckCompressor(codec.kind, chain.buffer_bytes_));
      chain.buffer_bytes_ = CompressedBound(chain.buffer_bytes_);
    } else if (codec.element_size < 1) {
      return Invalid("it shuffles elements of ", codec.element_size, " bytes");
    }
    // The first codec works on the chunk itself, and a checksum where the data lies.
    chain.buffers_ = chain.buffers_ == 0 ? 1 : IsChecksum(codec) ? chain.buffers_ : 2;
  }
  chain.codecs_ = std::move(codecs);
  return chain;
}

// What a library allocates for itself is counted as scratch that is never touched.
Index CodecChain::scratch_bytes() const {
  Index bytes = SaturatingMultiply(buffers_, buffer_bytes_);
  for (const Codec& codec : codecs_) {
    bytes = SaturatingAdd(bytes, CompressorMemory(codec, chunk_bytes_));
  }
  return bytes;
}

absl::Status CodecChain::Decode(Index stored_size,
                                absl::FunctionRef<absl::Status(std::span<std::byte>)> fetch,
                                std::span<std::byte> into, std::span<std::byte> scratch) const {
  if (codecs_.empty()) {
    return stored_size == chunk_bytes_ ? fetch(into) : WrongSize(stored_size, chunk_bytes_);
  }
  if (stored_size > buffer_bytes_) return WrongSize(stored_size, chunk_bytes_);
  std::span<std::byte> data = scratch.first(stored_size);
  REAXIS_RETURN_IF_ERROR(fetch(data));
  for (auto codec = codecs_.rbegin(); codec != codecs_.rend(); ++codec) {
    if (IsChecksum(*codec)) {
      REAXIS_ASSIGN_OR_RETURN(data, Verify(*codec, data));
      continue;
    }
    const Index spare = data.data() == scratch.data() ? buffer_bytes_ : 0;
    const std::span room = &*codec == codecs_.data() ? into : scratch.subspan(spare, buffer_bytes_);
    Index size = std::ssize(data);
    if (codec->kind != Codec::kShuffle) {
      REAXIS_ASSIGN_OR_RETURN(size, Decompress(codec->kind, data, room));
    } else if (size <= std::ssize(room)) {
      UnshuffleBytes(data, codec->element_size, room.data());
    } else {
      return WrongSize(size, chunk_bytes_);
    }
    data = room.first(size);
  }
  if (std::ssize(data) != chunk_bytes_) return WrongSize(std::ssize(data), chunk_bytes_);
  if (data.data() != into.data()) std::ranges::copy(data, into.begin());
  return absl::OkStatus();
}

absl::StatusOr<std::span<const std::byte>> CodecChain::Encode(std::span<const std::byte> chunk,
                                                              std::span<std::byte> scratch) const {
  std::span<const std::byte> data = chunk;
  std::span<std::byte> room;  // The buffer in which `data` lies, if it is ours.
  for (const Codec& codec : codecs_) {
    if (room.empty() || !IsChecksum(codec)) {
      room = scratch.subspan(room.data() == scratch.data() ? buffer_bytes_ : 0, buffer_bytes_);
    }
    Index size = std::ssize(data);
    if (IsChecksum(codec)) {
      if (data.data() != room.data()) std::ranges::copy(data, room.begin());
      const std::uint32_t checksum = Checksum(codec, data);
      std::memcpy(room.data() + size, &checksum, kChecksumBytes);
      size += kChecksumBytes;
    } else if (codec.kind == Codec::kShuffle) {
      ShuffleBytes(data, codec.element_size, room.data());
    } else {
      REAXIS_ASSIGN_OR_RETURN(size, Compress(codec, data, room));
    }
    data = room.first(size);
  }
  return data;
}

void FillChunk(std::span<std::byte> chunk, std::span<const std::byte> element) {
  std::ranges::copy(element, chunk.begin());
  for (std::size_t filled = element.size(); filled < chunk.size(); filled *= 2) {
    std::copy_n(chunk.begin(), std::min(filled, chunk.size() - filled), chunk.begin() + filled);
  }
}

}  // namespace reaxis
