// Scores the pairs of one tile after another, and leaves the scores in cache.
#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "core/exec/tiles/loaded_piece.h"
#include "core/plan/plan.h"

namespace reaxis {

// One box of a pass over pairs, with its tiles chosen. Positions count from its corner.
struct PairsBox {
  PairsBox(const Pass& pass, const Shape& extents, std::vector<LoadedPiece> sources, int threads);

  const Indices& Axes(int side) const { return pass.pairs().sides[side]; }

  const Pass& pass;
  std::vector<LoadedPiece> sources;  // For each view.
  // A tile of scores has a row for each vector of this side. For a product it is the corpus.
  int row_side;
  Indices score_axes;  // Those of the rows, and then those of the columns.
  // Each is a run of the vectors of either side. The columns change least often.
  BoxGrid tiles;
};

// Row-major. They are valid until the scorer's next call.
struct Scores {
  const std::byte* data;
  DType dtype;  // That of the fold's result, or one that is still to be cast to it.
};

// Belongs to one thread.
class PairScorer {
 public:
  virtual ~PairScorer() = default;
  virtual Scores Score(const Box& tile) = 0;
};

std::unique_ptr<PairScorer> MakePairScorer(const PairsBox& box);

}  // namespace reaxis
