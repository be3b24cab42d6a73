// Chooses the box that a pass works in: one that fits the budget and reads and writes in long runs.
#pragma once

#include "absl/functional/function_ref.h"
#include "core/plan/plan.h"

namespace reaxis {

// Buffers this small stay in the last cache between being read and being used, and let a stream
// start early. They grow further only to lengthen runs.
inline constexpr Index kPreferredBoxMemory = Index{4} << 20;
// Past this, fresh pages cost more than longer runs save.
inline constexpr Index kMostBoxMemory = Index{512} << 20;
// A run in a file that makes the cost of a system call or a seek negligible.
inline constexpr Index kWantedFileRun = Index{128} << 10;
// Below this, the calls and seeks of one pass cost more than a second pass in long runs.
inline constexpr Index kShortestFileRun = Index{16} << 10;

// The longest run from the first element on that has at most `limit` of them.
Shape FirstRun(const Shape& extents, Index limit);

// Lengthens the box along its last axis, and each axis before once the next is whole, for as long
// as it `fits`.
void GrowRun(const Shape& bound, Shape& box, absl::FunctionRef<bool()> fits);

inline const Shape& PartOf(const Pass& pass) {
  return pass.part.empty() ? pass.extents() : pass.part;
}

// Every store of the pass must have its access decided. Each function sets the pass's box, its
// order and a fold's groups, within the pass's part.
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
  Shape SmallestFoldBox(const Pass& pass) const;
  void ChooseForFold(Pass& pass, const Shape& smallest) const;
  void ChooseForPairs(Pass& pass) const;

  const Plan& plan_;
  Index budget_;
  StateBytesFunction state_bytes_;
};

// The shortest run in which the pass's box reads `view` from a file, where a larger box would read
// in longer ones. Otherwise kMaxIndex.
Index ShortestFileRun(const Plan& plan, const Pass& pass, const View& view);

// The same over both ends of a copy in boxes of this shape, leaving out those that are chunked.
struct CopyRun {
  Index bytes = kMaxIndex;
  DimensionIndex axis = -1;  // Along which a larger box would lengthen it.
};
CopyRun ShortestCopyRun(const Plan& plan, const Pass& pass, const Shape& box);

}  // namespace reaxis
