// A shard is one file of many chunks, with an index that gives the offset and the size of each.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <utility>

#include "absl/status/statusor.h"
#include "core/io/stores.h"
#include "core/tensor/box.h"

namespace reaxis {

struct Sharding {
  static constexpr Index kEntryBytes = 16;

  Shape ShardShape(Shape chunk) const;
  // The position of a chunk's shard, and the offset of its entry in the index.
  std::pair<Indices, Index> Locate(Indices chunk) const;

  Index index_bytes() const { return ElementCount(counts) * kEntryBytes + (has_checksum ? 4 : 0); }
  // Fails if a shard of that size cannot hold its index.
  absl::StatusOr<Index> IndexOffset(Index shard_size) const;
  absl::Status CheckIndex(std::span<const std::byte> index) const;
  // Nothing for a chunk that is absent. Fails unless the range lies among the shard's chunks.
  absl::StatusOr<std::optional<ByteRange>> ParseEntry(std::span<const std::byte> entry,
                                                      Index shard_size) const;

  Shape counts;   // The chunks in a shard, along each axis.
  Indices order;  // The axes of the index, from the slowest.
  bool index_is_first = true;
  bool has_checksum = true;
  bool big_endian = false;
};

}  // namespace reaxis
