#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "absl/status/statusor.h"
#include "reaxis/tensor.h"

namespace reaxis {

// A path that opens the same file, even one without a name. Needs /proc.
std::string DescriptorPath(int descriptor);

// An open descriptor, and the name by which errors call it. Files are read, never mapped: a mapped
// file that shrinks kills the process.
class File {
 public:
  // `flags` are those of open(2).
  static absl::StatusOr<File> Open(const std::string& path, int flags);

  // An empty file in `folder` that has no name, so nothing is left however the process ends.
  static absl::StatusOr<File> CreateSpill(const std::string& folder);

  // Takes over `descriptor`.
  File(int descriptor, std::string name) : descriptor_(descriptor), name_(std::move(name)) {}
  File(File&& other) noexcept;
  File& operator=(File&& other) noexcept;
  ~File();

  int descriptor() const { return descriptor_; }
  const std::string& name() const { return name_; }

  std::string path() const { return DescriptorPath(descriptor_); }

  // Each moves all of the bytes or fails. Reading past the end is INVALID_ARGUMENT.
  absl::Status ReadAt(Index offset, std::span<std::byte> into) const;
  absl::Status WriteAt(Index offset, std::span<const std::byte> bytes) const;

  // Starts reading a range into the page cache.
  void Prefetch(Index offset, Index size) const;

  // Gives a range's room back to the disk, where the file system can.
  void Discard(Index offset, Index size) const;

 private:
  int descriptor_;
  std::string name_;
};

// $TMPDIR, or else /var/tmp, which unlike /tmp is seldom held in memory.
std::string DefaultSpillFolder();

}  // namespace reaxis
