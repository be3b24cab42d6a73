// Snaps the boxes of copies and folds to the grids of the chunked stores that they read and write.
#pragma once

#include "core/plan/boxes/boxes.h"
#include "core/plan/chunks/bundles.h"
#include "core/plan/schedule/ledger.h"

namespace reaxis {

// Readies a copy that has a chunked end: gives its view the axes of the grids, and gives it a part.
void SplitAtGrids(const Plan& plan, Pass& copy);

// Each function returns whether the pass's bundles then fit in memory.
class ChunkBoxChooser {
 public:
  ChunkBoxChooser(const Plan& plan, const Ledger& ledger, StateBytesFunction state_bytes)
      : plan_(plan), ledger_(ledger), state_bytes_(state_bytes) {}

  // Chooses parts of whole chunks, as large as the runs in any file call for.
  bool ChooseForCopy(Pass& pass) const;

  // For a copy to tiles. Each box is then a part, of about `bytes`.
  bool ChooseTiles(Pass& pass, Index bytes) const;

  // Takes the groups in parts that are made of whole chunks. If that fails, the pass is spoilt.
  bool ChooseForFold(Pass& pass) const;

  // The order of axes in which tiles give the copy to a chunked target long runs.
  Indices TileOrder(const Pass& pass) const;

 private:
  bool TryPart(Pass& pass, const Shape& part) const;
  bool GrowPart(Pass& pass, Shape part, Index bytes) const;

  const Plan& plan_;
  const Ledger& ledger_;
  StateBytesFunction state_bytes_;
};

}  // namespace reaxis
