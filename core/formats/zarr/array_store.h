// The chunks of one array.
#pragma once

#include <memory>
#include <mutex>
#include <set>
#include <string>

#include "core/formats/zarr/folder.h"
#include "core/formats/zarr/metadata.h"
#include "core/io/chunked.h"

namespace reaxis {

// Where an array lies.
struct ArrayPlace {
  // Fails if the array's metadata is no longer the file that was read. A store that has been
  // removed would otherwise read as absent chunks.
  absl::Status CheckUnchanged() const;

  std::shared_ptr<const StoreFolder> folder;
  std::string prefix;  // Empty, or ends in "/".
  std::string metadata_name;
  std::string metadata_version;
};

class ZarrStore final : public ChunkedStore {
 public:
  static absl::StatusOr<std::shared_ptr<ZarrStore>> Create(ArrayPlace place, ZarrArray array);

  const ZarrArray& array() const { return array_; }

  absl::Status ReadChunk(const Indices& position, std::span<std::byte> into,
                         std::span<std::byte> scratch) const override;
  void PrefetchChunk(const Indices& position) const override;
  absl::Status Finish() override { return place_.CheckUnchanged(); }

 private:
  ZarrStore(ArrayPlace place, ZarrArray array, CodecChain codecs)
      : ChunkedStore(array.layout),
        place_(std::move(place)),
        array_(std::move(array)),
        codecs_(std::move(codecs)) {}

  absl::Status Decode(const std::string& key, Index entry, std::span<std::byte> into,
                      std::span<std::byte> scratch) const;
  absl::StatusOr<std::optional<ByteRange>> FindInShard(const StoreFolder::Entry& shard, Index entry,
                                                       std::span<std::byte> scratch) const;

  const ArrayPlace place_;
  const ZarrArray array_;
  const CodecChain codecs_;
  mutable std::mutex mutex_;
  mutable std::set<std::string> checked_shards_;  // The versions of those with a sound index.
};

// An array that reaxis cannot read, such as one of strings. Its files can still be passed on to
// another store of its version, and for that it stands in StoredMember::bytes.
class OpaqueArray final : public Store {
 public:
  OpaqueArray(ArrayPlace place, int version) : place(std::move(place)), version(version) {}

  Access access() const override { return Access::kRandom; }
  Index size() const override { return 0; }
  absl::Status Read(Index /*offset*/, std::span<std::byte> /*into*/) override {
    return absl::OkStatus();
  }

  const ArrayPlace place;
  const int version;
};

}  // namespace reaxis
