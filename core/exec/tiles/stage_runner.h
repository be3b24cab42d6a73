// One stage of a rows pass, run on one tile after another.
#pragma once

#include <memory>
#include <vector>

#include "core/exec/tiles/tile_reader.h"
#include "core/plan/plan.h"

namespace reaxis {

// A stage's part of a tile. Positions count from its corner.
struct StageTile {
  Shape extents;
  std::vector<LoadedPiece> sources;                  // For each view.
  absl::InlinedVector<Destination, 1> destinations;  // For each target.
  Indices ahead;  // The corner of the tile that this thread takes next, or zeros.
};

// Belongs to one thread. It is made for one tile, and runs on any that differs from that one only
// in where its data lies.
class StageRunner {
 public:
  virtual ~StageRunner() = default;
  virtual void Run(const StageTile& tile) = 0;
};

std::unique_ptr<StageRunner> MakeCopyStage(const StageTile& tile);
std::unique_ptr<StageRunner> MakeFoldStage(const Pass& pass, const StageTile& tile);
// The stages of one thread may share a workspace.
std::unique_ptr<StageRunner> MakeOrderStage(const Pass& pass, const StageTile& tile,
                                            Scratch& workspace);

}  // namespace reaxis
