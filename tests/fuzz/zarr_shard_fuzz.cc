// A shard of 2 by 3 chunks, after a byte that says how it is laid out. Every range that its index
// gives must lie in it, and decoding that must stay in the chunk.
#include <algorithm>
#include <cstdint>
#include <vector>

#include "core/base/status.h"
#include "core/formats/chunks/codecs.h"
#include "core/formats/zarr/shards.h"

namespace reaxis {
namespace {

void CheckShard(unsigned settings, std::span<const std::byte> shard) {
  constexpr Index kChunkBytes = 64;
  const Sharding sharding{
      {2, 3}, {0, 1}, (settings & 1) != 0, (settings & 2) != 0, (settings & 4) != 0};
  const std::vector<Codec> chains[] = {
      {},
      {{Codec::kZstd}},
      {{Codec::kGzip}},
      {{Codec::kBlosc}},
      {{Codec::kCrc32c}},
      {{Codec::kShuffle, 0, 4}, {Codec::kZlib}, {Codec::kFletcher32}},
      {{Codec::kCrc32c}, {Codec::kZstd}},
      {{Codec::kZlib}, {Codec::kShuffle, 0, 3}}};
  const auto codecs = CodecChain::Create(chains[settings / 8 % 8], kChunkBytes);
  const absl::StatusOr<Index> start = sharding.IndexOffset(std::ssize(shard));
  if (!codecs.ok() || !start.ok()) return;
  const std::span index = shard.subspan(*start, sharding.index_bytes());
  sharding.CheckIndex(index).IgnoreError();
  std::vector<std::byte> chunk(kChunkBytes);
  std::vector<std::byte> scratch(codecs->scratch_bytes());
  for (Index number = 0; number < 6; ++number) {
    const Index entry = sharding.Locate({number / 3, number % 3}).second;
    const auto found = sharding.ParseEntry(index.subspan(entry), std::ssize(shard));
    if (!found.ok() || !found->has_value()) continue;
    const ByteRange range = **found;
    REAXIS_CHECK(range.offset >= 0 && range.size >= 0 &&
                 range.size <= std::ssize(shard) - range.offset);
    const auto fetch = [&](std::span<std::byte> room) {
      std::ranges::copy(shard.subspan(range.offset, range.size), room.begin());
      return absl::OkStatus();
    };
    const absl::Status status = codecs->Decode(range.size, fetch, chunk, scratch);
    REAXIS_CHECK(status.ok() || absl::IsInvalidArgument(status));
  }
}

}  // namespace
}  // namespace reaxis

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  if (size > 0) reaxis::CheckShard(data[0], std::as_bytes(std::span(data + 1, size - 1)));
  return 0;
}
