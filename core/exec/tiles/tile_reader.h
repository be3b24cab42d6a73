// Reads a piece tile by tile, and runs its element program on the way.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "core/exec/tiles/copier.h"
#include "core/exec/tiles/loaded_piece.h"
#include "core/exec/tiles/operand_feed.h"
#include "core/exec/tiles/program_runner.h"
#include "core/exec/tiles/scratch.h"

namespace reaxis {

// Belongs to one thread.
class TileReader {
 public:
  explicit TileReader(const LoadedPiece& piece);

  // The tile in row-major order. Valid until the next call.
  const std::byte* Read(const Box& tile);

  // Puts the tile at its place in `destination`, whose strides are always the same. `ahead` is
  // where a later tile starts, which is prefetched meanwhile.
  void Write(const Box& tile, const Destination& destination, const Indices& ahead);

  // Where the next tile is likely to be read, if the caller should prefetch it.
  const std::byte* upcoming() const { return upcoming_; }

 private:
  const std::byte* Gather(const Box& tile);
  const std::byte* ComputeTile(const Box& tile, const Indices* ahead);
  void Compute(Index count, std::byte* result);
  void StreamRuns(const LoopNest& runs, Index elements, std::byte* place);

  const LoadedPiece& piece_;
  const Index width_;

  // For a piece with a program.
  std::optional<ProgramRunner> runner_;
  std::vector<OperandFeed> feeds_;

  // For one without. These follow from the extents of the last tile.
  Shape extents_ = {0};
  RunPattern source_runs_;
  bool is_dense_ = false;
  const std::byte* upcoming_ = nullptr;
  TileCopier gatherer_;

  TileCopier scatterer_;
  Scratch memory_;
};

}  // namespace reaxis
