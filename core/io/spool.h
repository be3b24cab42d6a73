// Temporary bytes: a run's temporaries that do not fit in memory, parsed text, or an archive that
// came through a pipe.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/io/byte_writer.h"
#include "core/io/file.h"

namespace reaxis {

// What spools share: some memory and one spill file, however many they are. It must outlive them,
// and it is for one thread.
class SpoolSpace {
 public:
  // This lies outside the memory limit, so it is a small part of the allowance above that.
  static constexpr Index kDefaultMemory = Index{8} << 20;

  // The first two are as in EngineOptions: empty and 0 take the defaults.
  explicit SpoolSpace(std::string spill_dir = "", Index spill_limit = 0,
                      Index memory = kDefaultMemory);

 private:
  friend class Spool;

  std::string folder_;
  Index spill_left_;
  Index memory_left_;
  std::optional<File> file_;  // Made when the first spool needs it.
  Index file_end_ = 0;
};

// Bytes in memory while its space has room there, and in the spill file from then on. It grows as
// it is written, and only written bytes may be read.
class Spool final : public Store, public ByteWriter {
 public:
  explicit Spool(SpoolSpace& space) : space_(space) {}
  Spool(const Spool&) = delete;
  Spool& operator=(const Spool&) = delete;
  ~Spool() override;

  Access access() const override { return Access::kRandom; }
  Index size() const override { return size_; }
  absl::Status Read(Index offset, std::span<std::byte> into) override;
  void Prefetch(Index offset, Index size) override;

  bool seekable() const override { return true; }
  absl::Status WriteAt(Index offset, std::span<const std::byte> bytes) override;
  absl::Status Append(std::span<const std::byte> bytes) { return WriteAt(size_, bytes); }

  // Fails if that passes the spill limit, or plainly does not fit on the disk.
  absl::Status GrowTo(Index size);

 private:
  // A stretch of the spill file. Its unwritten part is a hole, and costs nothing.
  struct Extent {
    Index file_offset;
    Index size;
  };

  // Calls `move(file offset, bytes before it, count)` for each part of a range in one extent.
  template <typename Move>
  absl::Status ForEachPart(Index offset, Index size, Move move) const;
  absl::Status AddExtent(Index size);

  SpoolSpace& space_;
  Index size_ = 0;
  std::vector<std::byte> memory_;  // Holds the bytes until there are extents.
  std::vector<Extent> extents_;
  Index capacity_ = 0;  // The size of the extents together.
};

}  // namespace reaxis
