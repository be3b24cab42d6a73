// Stores over files and pipes, and over parts of other stores.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "core/io/file.h"
#include "reaxis/io.h"

namespace reaxis {

// Told the finished fraction, from 0 to 1. May be empty.
using ProgressFunction = std::function<void(double)>;

// Some bytes of a file or a store.
struct ByteRange {
  Index offset = 0;
  Index size = 0;
};

// All of a regular file. A file that changes fails the read that notices, or else Finish. Once
// descriptors run short the file is closed and `path` is opened for each read, so any number of
// these may exist.
absl::StatusOr<std::shared_ptr<Store>> MakeFileStore(File file, std::string path);

// The next `size` bytes of a pipe, of which `head` has already been read. Finish fails if more
// follow.
std::shared_ptr<Store> MakePipeStore(File pipe, std::string head, Index size);

// `size` bytes of `whole`, from `offset`. Finishing it finishes `whole`.
std::shared_ptr<Store> MakeWindow(std::shared_ptr<Store> whole, Index offset, Index size);

// The first `most` bytes, or all if there are fewer.
absl::StatusOr<std::string> ReadHead(Store& store, Index most);

inline std::span<const std::byte> AsBytes(std::string_view text) {
  return std::as_bytes(std::span(text));
}
inline std::span<std::byte> AsWritableBytes(std::string& text) {
  return std::as_writable_bytes(std::span(text));
}

}  // namespace reaxis
