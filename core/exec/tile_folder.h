// Folds the groups of one tile, in the order that FoldOrder lays down.
#pragma once

#include <optional>
#include <vector>

#include "core/exec/fold_box.h"
#include "core/exec/scratch.h"
#include "core/exec/tile_reader.h"
#include "core/kernels/element/converter.h"

namespace reaxis {

// Belongs to one thread. A state holds the fields of all the reducers, one reducer after the other.
class TileFolder {
 public:
  explicit TileFolder(const FoldBox& box);

  // Turns to a tile: a box with extent 1 along the folded axes.
  void Visit(Box tile);

  // Takes elements [begin, end) of each group, which lie in one block. If that completes the block,
  // returns its state, with one lane for each group and valid until the next call.
  std::optional<State> FoldBlock(Index begin, Index end);

  // Does all that there is to do for the tile in one kernel, if its groups are short enough.
  bool TryFoldWhole();

  // Takes up the total of the blocks in earlier boxes.
  void BeginTotal();
  // Blocks are added in order. Any folder of the same tile may have made them.
  void AddBlock(State block);
  // Writes the results, or leaves the total for the next box.
  void EndTotal();

  void CopyGroups(State from, State to) const;

 private:
  // The elements of one source for one update, with `row_stride` from each element of a group to
  // the next.
  using Operands = absl::InlinedVector<Panel::Operand, 3>;
  enum class Direction { kLoad, kSave };

  Operands ReadChunk();
  Operands CastFor(const Reducer& reducer, Operands operands, Index count);
  void UpdatePairs(bool is_last);
  void UpdateLanes(const Reducer& reducer, State state, const Operands& operands, Index begin,
                   Index count) const;
  const std::byte* Cast(std::size_t source, const std::byte* data, Index count, DType dtype);
  State MergeLanes();
  void Merge(State state, State later, Index lanes, Index index_shift) const;
  void Carry(Direction direction, State state, Index first_lane, Index lanes);
  void Finish();
  void WriteResult(std::size_t result, const std::byte* values);
  State MakeState(Scratch& scratch, Index lanes) const;

  const FoldBox& box_;
  const Index lanes_per_group_;
  std::vector<TileReader> readers_;
  std::vector<Converter> result_casts_;
  std::vector<TileCopier> writers_;  // By result.
  Scratch casts_[2];
  Scratch lane_memory_;
  Scratch merge_memory_;
  Scratch total_memory_;
  Scratch answers_;
  Scratch results_;

  Box tile_;
  Box chunk_;  // The tile, with the elements of the current update along the folded axes.
  Index batches_ = 0;
  Index columns_ = 0;
  State lanes_{};  // [batch][lane][column]
  std::optional<State> total_;
};

}  // namespace reaxis
