// Hands one operand of an element program the elements of a tile, chunk by chunk.
#pragma once

#include <cstddef>
#include <optional>

#include "core/exec/tiles/copier.h"
#include "core/exec/tiles/loaded_piece.h"
#include "core/exec/tiles/scratch.h"
#include "core/tensor/odometer.h"

namespace reaxis {

// Belongs to one thread. The window may be pointed elsewhere between tiles, but keeps its strides.
class OperandFeed {
 public:
  // No call of Next asks for more than `chunk` elements.
  OperandFeed(const LoadedWindow& window, Index chunk);

  // Turns to a tile. While it is taken, a tile of the same shape at `ahead` is prefetched. Without
  // that, the one that goes on where this one's runs end is.
  void Start(const Box& tile, const Indices* ahead);

  // The most elements that the next call of Next can give.
  Index Available() const {
    return way_ == Way::kInPlace || way_ == Way::kUniform ? length_ - taken_ : kMaxIndex;
  }

  // Whether Next gives one value that stands for all the elements.
  bool is_uniform() const { return way_ == Way::kUniform; }

  // The tile's next elements in row-major order, valid until the next call.
  const std::byte* Next(Index count);

 private:
  enum class Way {
    kInPlace,   // It lies in runs of `length_`, which are read where they are.
    kGathered,  // It is copied to a buffer, or one period of `length_` is, if it has one.
    kUniform,   // Each value stands for a long run of `length_`: a scalar, or one for each row.
    kRepeated,  // The same for short runs, which are written out one chunk at a time.
  };

  void ChooseWay();
  void Prefetch(Index count);

  const LoadedWindow& window_;
  const Index width_;
  const Index chunk_;

  // These follow from the extents of the tile.
  Shape extents_ = {0};
  Way way_ = Way::kInPlace;
  Index length_ = 0;
  Loops runs_;
  Shape gathered_extents_;
  Indices gathered_strides_;
  TileCopier gatherer_;
  RunPattern lines_;  // Where the tile lies in memory, in the order in which it is prefetched.
  double bytes_per_element_ = 0;

  const std::byte* first_ = nullptr;  // The tile's first element.
  Index taken_ = 0;                   // Of the run, of the period or of the whole tile.
  std::optional<Odometer> run_;
  Scratch gathered_memory_;
  const std::byte* gathered_ = nullptr;
  Scratch repeated_memory_;
  const std::byte* value_ = nullptr;  // Of the run that is being taken.

  std::optional<Odometer> prefetched_run_;
  Index prefetch_offset_ = 0;  // From `first_` to the first run of the tile that is prefetched.
  Index prefetched_of_run_ = 0;
  Index runs_to_prefetch_ = 0;  // Until the prefetching leaves this tile,
  Index distance_ = 0;          // for the one this far on.
};

}  // namespace reaxis
