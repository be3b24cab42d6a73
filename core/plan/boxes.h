// Chooses the box that a pass works in: one that fits the budget and reads and writes in long runs.
#pragma once

#include "core/plan/plan.h"

namespace reaxis {

// Every store of the pass must have its access decided. Each function sets the pass's box, its
// order and a fold's groups.
class BoxChooser {
 public:
  BoxChooser(const Plan& plan, Index budget, StateBytesFunction state_bytes);

  void Choose(Pass& pass) const;

  // Chooses boxes that read `stream`, one of the pass's views, front to back, if there are any.
  bool ChooseForStream(Pass& pass, const View& stream) const;

  // Chooses slabs of a copy's source, of about `bytes`, in the order in which they are stored.
  bool ChooseSlabs(Pass& pass, Index bytes) const;

 private:
  struct Growth;

  void Grow(Pass& pass, const Growth& growth) const;
  void ChooseForFold(Pass& pass, const Shape& smallest) const;
  void ChooseForPairs(Pass& pass) const;

  const Plan& plan_;
  Index budget_;
  StateBytesFunction state_bytes_;
};

// The shortest run in which the pass's box reads `view` from a file, where a larger box would read
// in longer ones. Otherwise kMaxIndex.
Index ShortestFileRun(const Plan& plan, const Pass& pass, const View& view);

}  // namespace reaxis
