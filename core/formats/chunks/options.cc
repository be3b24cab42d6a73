#include "core/formats/chunks/options.h"

#include <algorithm>
#include <array>
#include <functional>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "core/base/status.h"
#include "core/io/chunked.h"

namespace reaxis {
namespace {

// Large enough to hide the cost of a file, and small enough to stay in cache while it is encoded.
constexpr Index kWantedChunkBytes = Index{2} << 20;
constexpr Index kChunksInLimit = 8;
// Many small chunks, such as the strips of a TIFF, are not worth keeping.
constexpr Index kSmallChunkBytes = Index{32} << 10;
constexpr Index kManyChunks = 1024;

// Each chunk is a run, so that a row-major result is written as it is made.
Shape DefaultChunks(const TensorSpec& spec, Index bytes) {
  Shape chunk(spec.shape.size(), 1);
  Index room = std::max<Index>(bytes / ElementSize(spec.dtype), 1);
  for (DimensionIndex axis = Rank(chunk) - 1; axis >= 0; --axis) {
    const Index extent = std::max<Index>(spec.shape[axis], 1);
    chunk[axis] = CeilDiv(extent, CeilDiv(extent, room));
    if (chunk[axis] < extent) break;
    room /= extent;
  }
  return chunk;
}

// As by a slice or a join, which keep the axes where they are.
bool IsCutOrExtended(const Shape& input, const Shape& output) {
  return std::ranges::equal(input, output, std::less_equal()) ||
         std::ranges::equal(input, output, std::greater_equal());
}

}  // namespace

absl::StatusOr<std::vector<Codec>> ParseCompressor(std::string_view text) {
  struct Levels {
    Codec::Kind kind;
    int least;
    int usual;
    int most;
  };
  constexpr std::array<Levels, 3> kLevels = {
      {{Codec::kZstd, -99, 3, 22}, {Codec::kGzip, 0, 4, 9}, {Codec::kBlosc, 0, 5, 9}}};
  const std::string lower = absl::AsciiStrToLower(ToAbsl(text));
  const std::string_view spelt = lower;
  if (spelt == "none") return std::vector<Codec>();
  const std::string_view name = spelt.substr(0, spelt.find(':'));
  for (const auto& [kind, least, usual, most] : kLevels) {
    if (name != CodecName(kind)) continue;
    int level = usual;
    const bool reads =
        name == spelt || absl::SimpleAtoi(ToAbsl(spelt.substr(name.size() + 1)), &level);
    if (reads && level >= least && level <= most) return std::vector<Codec>{{kind, level}};
    return Invalid("the level in ", Quoted(text), " must be from ", least, " to ", most);
  }
  return Invalid("unknown compressor ", Quoted(text),
                 "; the compressors are zstd, blosc, gzip and none, with a level as in zstd:3");
}

Index UsualChunkBytes(const WriteOptions& options) {
  return std::min(kWantedChunkBytes, options.memory_limit / kChunksInLimit);
}

WriteOptions OptionsFor(const Contents& contents, const Job& job) {
  WriteOptions options = contents.options;
  if (job.role == Job::kGoesAlong) options.chunks = options.shards = {};
  return options;
}

Shape ChooseChunks(const WriteOptions& options, const Job& job, const TensorSpec& output) {
  Shape chunk = options.chunks;
  if (chunk.size() == output.shape.size()) {
    for (DimensionIndex axis = 0; axis < Rank(chunk); ++axis) {
      const Index extent = std::max<Index>(output.shape[axis], 1);
      chunk[axis] = chunk[axis] < 0 ? extent : std::min(chunk[axis], extent);
    }
    return chunk;
  }
  const Index room = options.memory_limit / kChunksInLimit;
  const bool has_input = job.member != nullptr && job.member->tensor.ok();
  const ChunkedStore* input = has_input ? ChunksOf(*job.member->tensor) : nullptr;
  if (input != nullptr && IsCutOrExtended(input->layout().spec.shape, output.shape)) {
    chunk = input->layout().chunk;
    for (DimensionIndex axis = 0; axis < Rank(chunk); ++axis) {
      chunk[axis] = std::clamp<Index>(output.shape[axis], 1, chunk[axis]);
    }
    const Index bytes = DataBytes({output.dtype, chunk});
    const bool are_crumbs =
        bytes < kSmallChunkBytes && (input->layout().spec.shape != output.shape ||
                                     ElementCount(input->layout().counts()) > kManyChunks);
    const bool has_grown = bytes > input->layout().chunk_bytes() && bytes > room;
    if (!are_crumbs && !has_grown) return chunk;
  }
  return DefaultChunks(output, UsualChunkBytes(options));
}

}  // namespace reaxis
