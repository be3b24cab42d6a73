// Byte shuffles that interleave a few streams of elements, or take them apart again.
#pragma once

#include <cstdint>

#include "reaxis/tensor.h"

namespace reaxis {

// Every instruction set can shuffle bytes within a block of this size.
inline constexpr Index kBlockBytes = 16;

// Whether shuffles beat a transposition of squares, which needs a whole block on each side.
constexpr bool IsFewStreams(Index streams, Index width) {
  return width < kBlockBytes && (streams * width < kBlockBytes || streams <= (width < 8 ? 7 : 3));
}

// One block of each stream and as many blocks of the interleaved form hold the same bytes. Block
// (i * streams + j) of the table picks what output i takes from input j, and has 0x80 elsewhere.
const std::uint8_t* ShuffleTable(Index streams, Index width, bool interleave);

}  // namespace reaxis
