#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "core/io/file.h"
#include "core/io/spool.h"

namespace reaxis {

// Something to read whose format is not yet known: a file, a pipe or bytes in memory.
class FileOrPipe {
 public:
  // Enough for the longest npy header.
  static constexpr Index kHeadBytes = Index{68} << 10;

  // "-" is standard input.
  static absl::StatusOr<FileOrPipe> Open(const std::string& path, SpoolSpace& space);
  static absl::StatusOr<FileOrPipe> FromStore(std::shared_ptr<Store> store, SpoolSpace& space);

  // Empty unless it is a regular file with a name.
  const std::string& path() const { return path_; }
  // What messages call it.
  std::string name() const;
  SpoolSpace& space() const { return *space_; }

  // The first kHeadBytes bytes, or all if there are fewer.
  std::string_view head() const { return head_; }

  // Every byte, at any offset. A pipe is read to its end first.
  absl::StatusOr<std::shared_ptr<Store>> Whole();

  // As Whole, for an input that should hold `size` bytes. A pipe is streamed, and found to be of
  // another size only as it is read. Nothing may be called after this.
  absl::StatusOr<std::shared_ptr<Store>> Stream(Index size);

 private:
  explicit FileOrPipe(SpoolSpace& space) : space_(&space) {}

  SpoolSpace* space_;
  std::string path_;
  std::string head_;
  std::shared_ptr<Store> store_;
  std::optional<File> pipe_;  // When there is no store yet.
};

// What messages call the input at `path`.
std::string InputName(std::string_view path);

}  // namespace reaxis
