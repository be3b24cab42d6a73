// Folds the groups of one tile, in the order that FoldOrder lays down.
#pragma once

#include <optional>
#include <vector>

#include "core/exec/folds/fold_box.h"
#include "core/exec/tiles/scratch.h"
#include "core/exec/tiles/tile_reader.h"
#include "core/kernels/element/converter.h"

namespace reaxis {

// Belongs to one thread. A state holds the fields of all the reducers, one reducer after the other.
class TileFolder {
 public:
  explicit TileFolder(const FoldBox& box);

  // Turns to one of the box's tiles.
  void Visit(Box tile);
  Index groups() const { return groups_; }

  // Takes elements [begin, end) of each group, which lie in one block. If that completes the block,
  // returns its state, with one wide lane for each group and valid until the next call.
  std::optional<State> FoldBlock(Index begin, Index end);

  // Does all that there is to do for the tile in one kernel, if its groups are short enough.
  bool TryFoldWhole();

  // Takes up the total of the blocks in earlier boxes.
  void BeginTotal();
  // Adds the block that has element `position`. Blocks are added in order, and any folder of the
  // same tile may have made them.
  void AddBlock(const State& block, Index position);
  // Writes the results, or leaves the total for the next box.
  void EndTotal();

  void CopyGroups(const State& from, const State& to) const;

 private:
  // The elements of each source for one update, with `row_stride` from each element of a group to
  // the next.
  using Operands = absl::InlinedVector<FoldRows::Operand, 3>;
  enum class Direction { kLoad, kSave };

  // What is kept for each reducer.
  struct Helpers {
    Converter result_cast;
    TileCopier transposer;
    TileCopier writer;
  };

  Operands ReadPart(Index count);
  const std::byte* Upcoming(const LoadedWindow& window, const std::byte* here) const;
  Operands CastFor(const Reducer& reducer, Operands operands, Index count);
  const std::byte* Cast(std::size_t source, const std::byte* data, Index count, DType dtype);
  void UpdateLanes(const Reducer& reducer, const State& state, const Operands& operands,
                   Index begin, Index count, bool starts) const;
  void UpdatePairs(bool is_last);
  State MergeLanes();
  void CarryLanes(Direction direction);
  void CarryTotal(Direction direction);
  void Carry(Direction direction, const State& state, Index fields, Index offset, Shape extents,
             Indices carried_strides) const;
  void Finish();
  void WriteResult(std::size_t result, const std::byte* values);
  State MakeState(Scratch& scratch, Index lanes) const;

  const FoldBox& box_;
  std::vector<TileReader> readers_;
  std::vector<Helpers> helpers_;
  Scratch casts_[2];
  Scratch lane_memory_;
  Scratch merge_memory_;
  Scratch total_memory_;
  Scratch answers_;
  Scratch results_;

  Box tile_;
  Box part_;             // The tile, with the elements of the current update along the folded axes.
  Shape group_extents_;  // The tile's, with 1 along the inner axes.
  Index batches_ = 0;
  Index columns_ = 0;
  Index groups_ = 0;
  State lanes_{};  // [batch][lane][column]
  std::optional<State> total_;
};

}  // namespace reaxis
