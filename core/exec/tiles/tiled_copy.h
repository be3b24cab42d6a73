// A copy whose piece has an element program, cut into tiles that stay in L2.
//
// A tile is transposed while its elements are narrowest: before the program if that widens them,
// and otherwise after it. The program runs on one chunk at a time, while the next tile is
// prefetched and finished chunks are streamed out.
#pragma once

#include "core/exec/tiles/tile_reader.h"

namespace reaxis {

// The axes of all three are in the order in which the program runs over them.
struct TiledCopy {
  TiledCopy(LoadedPiece source, const Shape& extents, Destination destination);

  LoadedPiece source;
  Destination destination;
  Indices order;  // Which of the given axes each is.
  BoxGrid tiles;  // In the order in which the source is stored.
};

}  // namespace reaxis
