#include "core/formats/zarr/array_sink.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "core/base/status.h"
#include "core/formats/chunks/byte_filters.h"
#include "core/formats/chunks/options.h"
#include "core/formats/zarr/array_store.h"
#include "core/formats/zarr/fill.h"

namespace reaxis {
namespace {

// On arrays of numbers, higher levels take longer and gain little.
constexpr std::string_view kUsualCompressor = "zstd:1";
// Up to this size, a chunk that passes the array's extent is kept as it was asked for.
constexpr Index kLargestPaddedChunk = Index{1} << 20;
// An index is in memory while it gets its checksum.
constexpr Index kMostChunksInShard = Index{1} << 20;

// The array that the job reads, if it is of a Zarr store.
const ZarrArray* SourceOf(const Job& job) {
  const Member* member = job.member;
  if (member == nullptr || !member->tensor.ok()) return nullptr;
  const Input& input = member->packed ? *member->packed : *member->tensor;
  const auto* store = dynamic_cast<const ZarrStore*>(input.store.get());
  return store != nullptr ? &store->array() : nullptr;
}

// Turns each -1 into the extent, rounded up to a multiple of `unit`.
Shape WithWholeAxes(Shape given, const Shape& shape, const Shape& unit) {
  for (DimensionIndex axis = 0; axis < Rank(given); ++axis) {
    if (given[axis] < 0) given[axis] = RoundUp(std::max<Index>(shape[axis], 1), unit[axis]);
  }
  return given;
}

// Chunks that divide a shard, and are runs of it.
Shape ChunksWithin(Shape shard, DType dtype, Index bytes) {
  Index room = std::max<Index>(bytes / ElementSize(dtype), 1);
  for (auto extent = shard.rbegin(); extent != shard.rend(); ++extent) {
    Index divisor = std::min(*extent, room);
    while (*extent % divisor != 0) --divisor;
    *extent = divisor;
    room /= divisor;
  }
  return shard;
}

absl::Status ChooseGrid(const WriteOptions& options, const Job& job, ZarrArray& array) {
  const TensorSpec& spec = array.layout.spec;
  const std::size_t rank = spec.shape.size();
  const Shape ones(rank, 1);
  const bool has_chunks = options.chunks.size() == rank;
  const bool has_shards = rank > 0 && options.shards.size() == rank;
  Shape& chunk = array.layout.chunk = ChooseChunks(options, job, spec);
  Shape asked = has_chunks ? WithWholeAxes(options.chunks, spec.shape, ones) : chunk;
  if (has_shards && !has_chunks) {
    chunk = asked = ChunksWithin(WithWholeAxes(options.shards, spec.shape, ones), spec.dtype,
                                 UsualChunkBytes(options));
  }
  if (SizeFits(asked, kLargestPaddedChunk) &&
      DataBytes({spec.dtype, asked}) <= kLargestPaddedChunk) {
    chunk = asked;
  }

  const ZarrArray* source = SourceOf(job);
  Shape counts;
  if (has_shards) {
    counts = WithWholeAxes(options.shards, spec.shape, asked);
    for (std::size_t axis = 0; axis < rank; ++axis) {
      if (counts[axis] % asked[axis] != 0) {
        return Invalid("--shards ", options.shards, " must be a multiple of the chunks, ", asked);
      }
      counts[axis] /= asked[axis];
    }
  } else if (!has_chunks && array.version == 3 && source != nullptr && source->sharding &&
             source->layout.chunk == chunk &&
             source->sharding->index_bytes() < kMostChunksInShard) {
    counts = source->sharding->counts;
  }
  if (counts.empty()) return absl::OkStatus();
  if (!SizeFits(counts, kMostChunksInShard) || ElementCount(counts) > kMostChunksInShard) {
    return Invalid("a shard would have more than ", kMostChunksInShard,
                   " chunks; pass smaller --shards or larger --chunks");
  }
  array.sharding = Sharding{counts, AllAxes(Rank(counts))};
  return absl::OkStatus();
}

// Whether a reader would make exactly this of an absent chunk.
bool IsAllFill(const ZarrArray& array, std::span<const std::byte> chunk) {
  const std::size_t width = array.fill.size();
  return array.states_fill && std::memcmp(chunk.data(), array.fill.data(), width) == 0 &&
         std::memcmp(chunk.data(), chunk.data() + width, chunk.size() - width) == 0;
}

// That of the source if it has the dtype, as it will be read back, and otherwise zero.
std::string ChooseFill(const ZarrArray* source, DType dtype) {
  const bool keeps = source != nullptr && source->layout.spec.dtype == dtype;
  const JsonValue fill = keeps ? *JsonValue::Parse(FillJson(source->fill, dtype)) : JsonValue();
  return *ParseFill(fill, dtype);
}

// A shard's index comes first in its file, and is filled in as chunks are appended. So chunks may
// come in any order, and nothing is held for a shard that is unfinished. A chunk that has only the
// fill value is encoded as no bytes, and left out.
class ZarrSink final : public ChunkedSink {
 public:
  ZarrSink(const Job& job, std::span<const ZarrArray> arrays, std::span<const std::string> prefixes,
           OutputTree& tree)
      : ChunkedSink(job.outputs, LayoutsOf(arrays)),
        arrays_(arrays),
        prefixes_(prefixes),
        tree_(tree) {
    for (const ZarrArray& array : arrays) {
      codecs_.push_back(CodecChain::Create(array.codecs, array.layout.chunk_bytes()).value());
    }
  }

  absl::StatusOr<std::span<const std::byte>> EncodeChunk(
      int output, std::span<const std::byte> chunk, std::span<std::byte> scratch) const override {
    if (IsAllFill(arrays_[output], chunk)) return std::span<const std::byte>();
    return codecs_[output].Encode(chunk, scratch);
  }

  bool StoresChunksApart(int output) const override { return !arrays_[output].sharding; }

  absl::Status PutChunk(int output, const Indices& position,
                        std::span<const std::byte> encoded) override {
    const ZarrArray& array = arrays_[output];
    if (encoded.empty()) return absl::OkStatus();
    if (!array.sharding) return tree_.Add(prefixes_[output] + array.Key(position), encoded);
    const std::pair<Indices, Index> shard = array.sharding->Locate(position);
    return tree_.Edit(prefixes_[output] + array.Key(shard.first), [&](const File& file, Index end) {
      if (end == 0) {
        end = array.sharding->index_bytes();
        REAXIS_RETURN_IF_ERROR(file.WriteAt(0, AsBytes(std::string(end, '\xff'))));
      }
      const std::array<Index, 2> entry = {end, std::ssize(encoded)};
      REAXIS_RETURN_IF_ERROR(file.WriteAt(shard.second, std::as_bytes(std::span(entry))));
      return file.WriteAt(end, encoded);
    });
  }

  absl::Status AddChecksums(int output) {
    const ZarrArray& array = arrays_[output];
    const Shape counts = array.layout.counts();
    if (!array.sharding || ElementCount(counts) == 0) return absl::OkStatus();
    std::string index(array.sharding->index_bytes() - sizeof(std::uint32_t), '\0');
    const auto add_checksum = [&](const File& file, Index /*size*/) {
      REAXIS_RETURN_IF_ERROR(file.ReadAt(0, AsWritableBytes(index)));
      const std::uint32_t checksum = Crc32c(AsBytes(index));
      return file.WriteAt(std::ssize(index), std::as_bytes(std::span(&checksum, 1)));
    };
    const BoxGrid shards(Box::Whole(counts), array.sharding->counts);
    for (Index number = 0; number < shards.size(); ++number) {
      const std::string name =
          prefixes_[output] + array.Key(array.sharding->Locate(shards[number].origin).first);
      if (tree_.Has(name)) REAXIS_RETURN_IF_ERROR(tree_.Edit(name, add_checksum));
    }
    return absl::OkStatus();
  }

 private:
  std::span<const ZarrArray> arrays_;
  std::span<const std::string> prefixes_;
  OutputTree& tree_;
  std::vector<CodecChain> codecs_;
};

}  // namespace

absl::StatusOr<std::vector<ZarrArray>> ChooseZarrArrays(const Contents& contents, const Job& job,
                                                        int version) {
  const WriteOptions options = OptionsFor(contents, job);
  if (version == 2 && !options.shards.empty()) return Invalid("--shards needs Zarr 3");
  std::vector<ZarrArray> arrays;
  for (const OutputSpec& output : job.outputs) {
    const TensorSpec& spec = output.spec;
    ZarrArray& array = arrays.emplace_back(ZarrArray{.version = version,
                                                     .layout = {spec},
                                                     .fill = ChooseFill(SourceOf(job), spec.dtype),
                                                     .separator = version == 3 ? '/' : '.',
                                                     .keys_start_with_c = version == 3});
    REAXIS_RETURN_IF_ERROR(ChooseGrid(options, job, array));
    REAXIS_ASSIGN_OR_RETURN(
        array.codecs,
        ParseCompressor(options.compressor.empty() ? kUsualCompressor : options.compressor));
    for (Codec& codec : array.codecs) codec.element_size = ElementSize(spec.dtype);
    REAXIS_ASSIGN_OR_RETURN(const CodecChain codecs,
                            CodecChain::Create(array.codecs, array.layout.chunk_bytes()));
    array.layout.scratch_bytes = codecs.scratch_bytes();
  }
  return arrays;
}

std::vector<ChunkLayout> LayoutsOf(std::span<const ZarrArray> arrays) {
  std::vector<ChunkLayout> layouts;
  for (const ZarrArray& array : arrays) layouts.push_back(array.layout);
  return layouts;
}

absl::Status WriteZarrChunks(const Job& job, std::span<const ZarrArray> arrays,
                             std::span<const std::string> prefixes, OutputTree& tree) {
  ZarrSink sink(job, arrays, prefixes, tree);
  REAXIS_RETURN_IF_ERROR(job.run(sink));
  for (int output = 0; output < std::ssize(arrays); ++output) {
    REAXIS_RETURN_IF_ERROR(sink.AddChecksums(output));
  }
  return absl::OkStatus();
}

}  // namespace reaxis
