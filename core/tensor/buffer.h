// Memory for tensor data: aligned, never zeroed, on huge pages when large, and reused.
#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "absl/status/statusor.h"
#include "reaxis/tensor.h"

namespace reaxis {

inline constexpr Index kCacheLine = 64;

// Writable bytes, aligned to a cache line, that last as long as a copy of `owner`.
struct Buffer {
  std::span<std::byte> bytes;
  std::shared_ptr<const void> owner;

  std::byte* data() const { return bytes.data(); }
  SharedBytes Share() const { return {bytes, owner}; }
};

// A buffer that goes back to the system when it is dropped.
absl::StatusOr<Buffer> AllocateBuffer(Index size);

// The most memory that a buffer of `size` bytes occupies.
Index BufferFootprint(Index size);

// Keeps dropped buffers for reuse, since fresh pages cost more than most passes over them. Kept
// buffers are given up whenever they and the ones in use would together pass `capacity`. Safe
// across threads, and its buffers may outlive it.
class BufferPool {
 public:
  explicit BufferPool(Index capacity);

  absl::StatusOr<Buffer> Allocate(Index size);

  // From now on, also gives up the oldest kept buffers where those alone would pass `bytes`.
  void KeepAtMost(Index bytes);

  // Hands every kept buffer back to the system.
  void Trim();

 private:
  class Shelf;
  std::shared_ptr<Shelf> shelf_;
};

}  // namespace reaxis
