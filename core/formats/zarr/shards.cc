#include "core/formats/zarr/shards.h"

#include <array>
#include <cstdint>
#include <cstring>

#include "core/base/status.h"
#include "core/formats/chunks/byte_filters.h"

namespace reaxis {

Shape Sharding::ShardShape(Shape chunk) const {
  for (DimensionIndex axis = 0; axis < Rank(chunk); ++axis) chunk[axis] *= counts[axis];
  return chunk;
}

std::pair<Indices, Index> Sharding::Locate(Indices chunk) const {
  Index entry = 0;
  for (const Index axis : order) {
    entry = entry * counts[axis] + chunk[axis] % counts[axis];
    chunk[axis] /= counts[axis];
  }
  return {std::move(chunk), entry * kEntryBytes};
}

absl::StatusOr<Index> Sharding::IndexOffset(Index shard_size) const {
  if (shard_size >= index_bytes()) return index_is_first ? 0 : shard_size - index_bytes();
  return Invalid("it is cut short: it has ", shard_size, " bytes, and its index alone takes ",
                 index_bytes());
}

absl::Status Sharding::CheckIndex(std::span<const std::byte> index) const {
  if (!has_checksum) return absl::OkStatus();
  std::uint32_t stored = 0;
  std::memcpy(&stored, index.last(sizeof(stored)).data(), sizeof(stored));
  if (stored == Crc32c(index.first(index.size() - sizeof(stored)))) return absl::OkStatus();
  return Invalid("its index fails its crc32c checksum");
}

absl::StatusOr<std::optional<ByteRange>> Sharding::ParseEntry(std::span<const std::byte> entry,
                                                              Index shard_size) const {
  std::array<std::uint64_t, 2> numbers = {};
  std::memcpy(numbers.data(), entry.data(), kEntryBytes);
  for (std::uint64_t& number : numbers) number = big_endian ? __builtin_bswap64(number) : number;
  const auto [offset, size] = numbers;
  if ((offset & size) == ~std::uint64_t{0}) return std::nullopt;
  const std::uint64_t first = index_is_first ? index_bytes() : 0;
  const std::uint64_t end = first + (shard_size - index_bytes());
  if (offset >= first && offset <= end && size <= end - offset) {
    return ByteRange{static_cast<Index>(offset), static_cast<Index>(size)};
  }
  return Invalid("the index gives it ", size, " bytes from ", offset,
                 ", and the shard's chunks lie from ", first, " to ", end);
}

}  // namespace reaxis
