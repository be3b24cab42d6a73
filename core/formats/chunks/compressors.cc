#include "core/formats/chunks/compressors.h"

#include <algorithm>
#include <memory>

#include "core/base/status.h"

#ifdef REAXIS_HAS_BLOSC
#include <blosc.h>
#endif
#ifdef REAXIS_HAS_DEFLATE
#include <libdeflate.h>
#endif
#ifdef REAXIS_HAS_ZSTD
#include <zstd.h>
#include <zstd_errors.h>
#endif

namespace reaxis {
namespace {

// Up to this level, zstd's tables take little more than a MiB.
constexpr int kLightZstdLevel = 3;

struct Library {
  std::string_view package;
  absl::StatusOr<Index> (*compress)(const Codec&, std::span<const std::byte>, std::span<std::byte>);
  absl::StatusOr<Index> (*decompress)(Codec::Kind, std::span<const std::byte>,
                                      std::span<std::byte>);
};

[[maybe_unused]] absl::Status Corrupt(Codec::Kind kind) {
  return Invalid("its ", CodecName(kind), " data is cut short or corrupt");
}

[[maybe_unused]] absl::Status InflatesTooFar() { return Invalid("it inflates past its size"); }

[[maybe_unused]] absl::Status NoMemoryFor(Codec::Kind kind) {
  return absl::ResourceExhaustedError(Cat("out of memory in ", CodecName(kind)));
}

#ifdef REAXIS_HAS_ZSTD
// A context asks the processor what it can do, which in a virtual machine takes longer than a small
// chunk does. So each thread keeps its own.
absl::StatusOr<Index> CompressZstd(const Codec& codec, std::span<const std::byte> from,
                                   std::span<std::byte> into) {
  thread_local std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(nullptr, ZSTD_freeCCtx);
  if (context == nullptr) context.reset(ZSTD_createCCtx());
  if (context == nullptr) return NoMemoryFor(codec.kind);
  const std::size_t size = ZSTD_compressCCtx(context.get(), into.data(), into.size(), from.data(),
                                             from.size(), codec.level);
  if (codec.level > kLightZstdLevel) context.reset();
  if (ZSTD_isError(size) != 0) return NoMemoryFor(codec.kind);
  return static_cast<Index>(size);
}

absl::StatusOr<Index> DecompressZstd(Codec::Kind kind, std::span<const std::byte> from,
                                     std::span<std::byte> into) {
  thread_local const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(),
                                                                                  ZSTD_freeDCtx);
  if (context == nullptr) return NoMemoryFor(kind);
  const std::size_t size =
      ZSTD_decompressDCtx(context.get(), into.data(), into.size(), from.data(), from.size());
  if (ZSTD_isError(size) == 0) return static_cast<Index>(size);
  if (ZSTD_getErrorCode(size) == ZSTD_error_checksum_wrong) {
    return Invalid("it fails its zstd checksum");
  }
  return ZSTD_getErrorCode(size) == ZSTD_error_dstSize_tooSmall ? InflatesTooFar() : Corrupt(kind);
}

constexpr Library kZstdLibrary = {"", CompressZstd, DecompressZstd};
#else
constexpr Library kZstdLibrary = {"libzstd-dev (zstd in conda-forge)"};
#endif

#ifdef REAXIS_HAS_DEFLATE
absl::StatusOr<Index> Deflate(const Codec& codec, std::span<const std::byte> from,
                              std::span<std::byte> into) {
  libdeflate_compressor* state = libdeflate_alloc_compressor(codec.level);
  if (state == nullptr) return NoMemoryFor(codec.kind);
  const auto compress =
      codec.kind == Codec::kGzip ? libdeflate_gzip_compress : libdeflate_zlib_compress;
  const std::size_t size = compress(state, from.data(), from.size(), into.data(), into.size());
  libdeflate_free_compressor(state);
  REAXIS_CHECK(size > 0);
  return static_cast<Index>(size);
}

absl::StatusOr<Index> Inflate(Codec::Kind kind, std::span<const std::byte> from,
                              std::span<std::byte> into) {
  const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> state(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  if (state == nullptr) return NoMemoryFor(kind);
  const auto decompress =
      kind == Codec::kGzip ? libdeflate_gzip_decompress_ex : libdeflate_zlib_decompress_ex;
  std::size_t filled = 0;
  // A gzip file may have several members.
  do {
    std::size_t used = 0;
    std::size_t made = 0;
    const libdeflate_result result =
        decompress(state.get(), from.data(), from.size(), into.data() + filled,
                   into.size() - filled, &used, &made);
    if (result == LIBDEFLATE_INSUFFICIENT_SPACE) return InflatesTooFar();
    if (result != LIBDEFLATE_SUCCESS) return Corrupt(kind);
    from = from.subspan(used);
    filled += made;
  } while (kind == Codec::kGzip && !from.empty() && from[0] != std::byte{0});
  return static_cast<Index>(filled);
}

constexpr Library kDeflateLibrary = {"", Deflate, Inflate};
#else
constexpr Library kDeflateLibrary = {"libdeflate-dev (libdeflate in conda-forge)"};
#endif

#ifdef REAXIS_HAS_BLOSC
absl::StatusOr<Index> CompressBlosc(const Codec& codec, std::span<const std::byte> from,
                                    std::span<std::byte> into) {
  const int size =
      blosc_compress_ctx(codec.level, BLOSC_SHUFFLE, codec.element_size, from.size(), from.data(),
                         into.data(), from.size() + BLOSC_MAX_OVERHEAD, BLOSC_LZ4_COMPNAME,
                         /*blocksize=*/0, /*numinternalthreads=*/1);
  if (size <= 0) return NoMemoryFor(codec.kind);
  return size;
}

absl::StatusOr<Index> DecompressBlosc(Codec::Kind kind, std::span<const std::byte> from,
                                      std::span<std::byte> into) {
  std::size_t size = 0;
  if (blosc_cbuffer_validate(from.data(), from.size(), &size) != 0) return Corrupt(kind);
  if (size > into.size()) return InflatesTooFar();
  const int made = blosc_decompress_ctx(from.data(), into.data(), size, /*numinternalthreads=*/1);
  if (made < 0) return Corrupt(kind);
  return made;
}

constexpr Library kBloscLibrary = {"", CompressBlosc, DecompressBlosc};
#else
constexpr Library kBloscLibrary = {"libblosc-dev (blosc in conda-forge)"};
#endif

const Library& LibraryOf(Codec::Kind kind) {
  if (kind == Codec::kZstd) return kZstdLibrary;
  return kind == Codec::kBlosc ? kBloscLibrary : kDeflateLibrary;
}

}  // namespace

absl::Status CheckCompressor(Codec::Kind kind, Index chunk_bytes) {
  constexpr Index kLargestBloscChunk = (Index{1} << 31) - 17;
  if (const Library& library = LibraryOf(kind); library.compress == nullptr) {
    return Invalid("this reaxis was built without ", CodecName(kind), "; install ", library.package,
                   " and build it again");
  }
  if (kind != Codec::kBlosc || chunk_bytes <= kLargestBloscChunk) return absl::OkStatus();
  return Invalid("blosc takes chunks below 2 GiB, and these have ", FormatBytes(chunk_bytes));
}

// Deflate's fixed codes take up to nine bits for a byte, and the rest is for headers.
Index CompressedBound(Index bytes) { return SaturatingAdd(bytes, bytes / 8 + 512); }

Index CompressorMemory(const Codec& codec, Index chunk_bytes) {
  if (codec.kind != Codec::kZstd || codec.level <= kLightZstdLevel) return 0;
  // zstd's tables grow with the level, but never far past the data that they index.
  const Index mebibytes = codec.level <= 9 ? 24 : codec.level <= 19 ? 96 : 704;
  return std::min(SaturatingMultiply(chunk_bytes, 32), mebibytes << 20);
}

absl::StatusOr<Index> Compress(const Codec& codec, std::span<const std::byte> from,
                               std::span<std::byte> into) {
  return LibraryOf(codec.kind).compress(codec, from, into);
}

absl::StatusOr<Index> Decompress(Codec::Kind kind, std::span<const std::byte> from,
                                 std::span<std::byte> into) {
  return LibraryOf(kind).decompress(kind, from, into);
}

}  // namespace reaxis
