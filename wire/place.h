// Copies a chunk's data from gRPC's buffers to its place in a tensor. This is its only copy.
#pragma once

#include <span>

#include "core/kernels/copy/copy.h"
#include "wire/rope.h"

namespace reaxis::wire {

// Consumes enough of `data` to fill `into`. `whole` is the size of the buffer that `into` is part
// of.
inline void Place(Rope& data, std::span<std::byte> into, Index whole) {
  // A buffer this large would leave the cache before it is used, so it is written past the cache.
  constexpr Index kSmallestStreamed = Index{8} << 20;
  if (whole < kSmallestStreamed) return data.Read(into);
  const Rope taken = data.Take(std::ssize(into));
  for (const SharedBytes& piece : taken.pieces()) {
    StreamBytes(piece.bytes.data(), into.data(), std::ssize(piece.bytes));
    into = into.subspan(piece.bytes.size());
  }
  FenceStreamedWrites();
}

}  // namespace reaxis::wire
