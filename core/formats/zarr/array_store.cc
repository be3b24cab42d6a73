#include "core/formats/zarr/array_store.h"

#include <algorithm>
#include <array>

#include "core/base/status.h"
#include "core/formats/byte_order.h"
#include "core/io/stores.h"
#include "core/tensor/dtype.h"

namespace reaxis {
namespace {

// In the array's byte order.
std::string StoredFill(const ZarrArray& array) {
  const Index width = ElementSize(PartType(array.layout.spec.dtype));
  std::string fill = array.fill;
  if (array.big_endian) ReverseEachNumber(AsWritableBytes(fill), width);
  return fill;
}

}  // namespace

absl::Status ArrayPlace::CheckUnchanged() const {
  const auto now = folder->Open(prefix + metadata_name);
  if (now.ok() && now->has_value() && (*now)->version == metadata_version) return absl::OkStatus();
  return absl::AbortedError(Cat(folder->shown(), " changed while it was being read"));
}

absl::StatusOr<std::shared_ptr<ZarrStore>> ZarrStore::Create(ArrayPlace place, ZarrArray array) {
  REAXIS_ASSIGN_OR_RETURN(CodecChain codecs,
                          CodecChain::Create(array.codecs, array.layout.chunk_bytes()));
  array.layout.scratch_bytes =
      std::max(codecs.scratch_bytes(), array.sharding ? array.sharding->index_bytes() : 0);
  return std::shared_ptr<ZarrStore>(
      new ZarrStore(std::move(place), std::move(array), std::move(codecs)));
}

// An index is checked once, and after that only the entry is read, so no index is kept.
absl::StatusOr<std::optional<ByteRange>> ZarrStore::FindInShard(
    const StoreFolder::Entry& shard, Index entry, std::span<std::byte> scratch) const {
  constexpr std::size_t kMostRemembered = 1 << 14;
  const Sharding& sharding = *array_.sharding;
  REAXIS_ASSIGN_OR_RETURN(const Index start, sharding.IndexOffset(shard.size));
  const std::string name = Cat(shard.file.name(), " ", shard.version);
  if (std::unique_lock lock(mutex_); sharding.has_checksum && !checked_shards_.contains(name)) {
    lock.unlock();
    const std::span index = scratch.first(sharding.index_bytes());
    REAXIS_RETURN_IF_ERROR(shard.file.ReadAt(start, index));
    REAXIS_RETURN_IF_ERROR(sharding.CheckIndex(index));
    lock.lock();
    if (checked_shards_.size() == kMostRemembered) checked_shards_.clear();
    checked_shards_.insert(name);
  }
  std::array<std::byte, Sharding::kEntryBytes> bytes = {};
  REAXIS_RETURN_IF_ERROR(shard.file.ReadAt(start + entry, bytes));
  return sharding.ParseEntry(bytes, shard.size);
}

absl::Status ZarrStore::Decode(const std::string& key, Index entry, std::span<std::byte> into,
                               std::span<std::byte> scratch) const {
  REAXIS_ASSIGN_OR_RETURN(const auto stored, place_.folder->Open(key));
  std::optional<ByteRange> range;
  if (stored && array_.sharding) {
    REAXIS_ASSIGN_OR_RETURN(range, FindInShard(*stored, entry, scratch));
  } else if (stored) {
    range = {0, stored->size};
  }
  if (!range) {
    FillChunk(into, AsBytes(StoredFill(array_)));
    return absl::OkStatus();
  }
  const auto fetch = [&](std::span<std::byte> room) {
    return stored->file.ReadAt(range->offset, room);
  };
  return codecs_.Decode(range->size, fetch, into, scratch);
}

absl::Status ZarrStore::ReadChunk(const Indices& position, std::span<std::byte> into,
                                  std::span<std::byte> scratch) const {
  const auto [file, entry] =
      array_.sharding ? array_.sharding->Locate(position) : std::pair(position, Index{0});
  const std::string key = place_.prefix + array_.Key(file);
  absl::Status status = Decode(key, entry, into, scratch);
  if (status.ok()) return status;
  return WithContext(Cat(place_.folder->shown(), ": chunk ",
                         array_.sharding ? Cat(position, " in shard ") : "", PrintablePath(key)),
                     status);
}

void ZarrStore::PrefetchChunk(const Indices& position) const {
  if (array_.sharding) return;
  const auto stored = place_.folder->Open(place_.prefix + array_.Key(position));
  if (stored.ok() && stored->has_value()) (*stored)->file.Prefetch(0, layout().chunk_bytes());
}

}  // namespace reaxis
