// One box of a fold, with its axes arranged as the kernels want them and its tiles chosen.
#pragma once

#include <span>
#include <vector>

#include "core/exec/tiles/loaded_piece.h"
#include "core/kernels/copy/copy.h"
#include "core/kernels/fold/reducer.h"
#include "core/plan/plan.h"

namespace reaxis {

// The groups that are in progress together, numbered row-major, and where their results go.
struct FoldGroups {
  Box box;
  Index count = 0;
  absl::InlinedVector<std::byte*, 2> outputs;
  WriteMode mode = WriteMode::kCached;
  // What one box leaves for the next: [lane][field][group], with the total of the finished blocks
  // as one more lane. Each field has room for 64 bits for every group.
  std::byte* carried = nullptr;
};

// The axes are the batches, then the folded ones, then the columns, and none has extent 1.
// Positions are counted from the box's corner.
//
// Where the order gives each element of the last folded axes a lane of its own, those *inner* axes
// stay where they are, among the columns. A row of the kernels is then one stretch of memory across
// many groups. The other folded axes advance by `inner` elements at a time, and `first`, `end`,
// `group_size`, `lanes`, `block` and `step` all count in that unit.
struct FoldBox {
  FoldBox(const Pass& pass, std::span<const Reducer> reducers, const FoldGroups& groups,
          const Box& box, std::vector<LoadedPiece> sources, int threads);

  std::span<const Index> Batches(const Shape& all) const { return std::span(all).first(folded); }
  std::span<const Index> Folded(const Shape& all) const {
    return std::span(all).subspan(folded, columns - folded);
  }
  std::span<const Index> Columns(const Shape& all) const { return std::span(all).subspan(columns); }

  // The tiles have extent 1 along the folded axes, and span the inner ones.
  BoxGrid Tiles() const;

  // The blocks that lie wholly in this box.
  Index WholeBlocks() const;

  // Whether a mask is the same all along each row, as one of tokens is over their features.
  bool MaskSpansRows() const;

  const FoldPlan& fold;
  std::span<const Reducer> reducers;
  const FoldGroups& groups;
  std::vector<LoadedPiece> sources;  // In the order of the pass's views.
  Index fields = 0;                  // Of all reducers together.

  Shape extents;
  DimensionIndex folded = 0;       // The first folded axis.
  DimensionIndex columns = 0;      // The first axis after them.
  DimensionIndex inner_begin = 0;  // The inner axes. Without any, both are the rank.
  DimensionIndex inner_end = 0;
  Index inner = 1;  // The product of their extents.
  Index first_group = 0;
  Indices group_strides;  // 0 along the folded and the inner axes.

  // The box holds elements [first, end) of each of its groups.
  Index first = 0;
  Index end = 0;
  Index group_size = 1;
  Index lanes = 1;
  Index block = 1;

  // The groups that one thread works on.
  Shape tile;
  // The most elements of a group that one update takes.
  Index step = 1;
  // For each source, whether the kernels read it where it lies. If any is, an update spans only
  // the last batch axis, the last folded axis, and the columns from RowBegin() on.
  absl::InlinedVector<bool, 3> direct;
  // For each source, how far its memory reaches past its first element.
  Indices reaches;
  // Whether one update holds a tile's groups whole, and each reducer has a kernel for that.
  bool folds_whole = false;

 private:
  Indices FindInnerAxes(const Pass& pass, const Box& box) const;
  void ArrangeAxes(const Pass& pass, const Box& box);
  DimensionIndex RowBegin() const;
  bool CanReadDirectly(std::size_t number) const;
  bool IsWorthReadingDirectly() const;
  Index GatheredElements() const;
  void ChooseTile();
  void ChoosePairTile(Index side);
  void SplitTile(Index most_lanes, int threads);
};

}  // namespace reaxis
