// The one copy of a payload: from the transport's buffers to its place in a tensor.
#pragma once

#include <span>

#include "core/kernels/copy/copy.h"
#include "wire/rope.h"

namespace reaxis::wire {

// Consumes enough of `data` to fill `into`, which is part of `whole` bytes being filled.
inline void Place(Rope& data, std::span<std::byte> into, Index whole) {
  // This much leaves the cache before it is used, so it had better not enter it.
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
