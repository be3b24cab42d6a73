// Temporary bytes that a file format needs beside a run: parsed text, or an archive that came
// through a pipe.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/io/byte_writer.h"
#include "core/io/file.h"

namespace reaxis {

// What spools share: a few MiB of memory and one spill file, however many they are. It must
// outlive them. For one thread.
class SpoolSpace {
 public:
  // Both are as in EngineOptions: empty and 0 take the defaults.
  explicit SpoolSpace(std::string spill_dir = "", Index spill_limit = 0);

 private:
  friend class Spool;

  std::string folder_;
  Index spill_limit_;
  Index in_memory_ = 0;
  Index spilled_ = 0;
  std::optional<File> file_;
  Index blocks_made_ = 0;
  std::vector<Index> free_blocks_;
};

// Grows as it is written. Only written bytes may be read.
class Spool final : public Store, public ByteWriter {
 public:
  explicit Spool(SpoolSpace& space) : space_(space) {}
  Spool(const Spool&) = delete;
  Spool& operator=(const Spool&) = delete;
  ~Spool() override;

  Access access() const override { return Access::kRandom; }
  Index size() const override { return size_; }
  absl::Status Read(Index offset, std::span<std::byte> into) override;

  bool seekable() const override { return true; }
  absl::Status WriteAt(Index offset, std::span<const std::byte> bytes) override;
  absl::Status Append(std::span<const std::byte> bytes) { return WriteAt(size_, bytes); }

  absl::Status GrowTo(Index size);

 private:
  // Calls `move(file offset, part)` for each part of `bytes` that lies in one block.
  template <typename Byte, typename Move>
  absl::Status ForEachBlock(Index offset, std::span<Byte> bytes, Move move) const;

  SpoolSpace& space_;
  Index size_ = 0;
  std::vector<std::byte> memory_;  // The bytes, until there are blocks.
  std::vector<Index> blocks_;      // Of the spill file.
};

}  // namespace reaxis
