// Reads a source tile by tile, and applies its maps on the way.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "core/exec/copier.h"
#include "core/exec/scratch.h"
#include "core/exec/source.h"
#include "core/kernels/affine.h"
#include "core/kernels/convert.h"

namespace reaxis {

// Where a box goes. `data` is the place of its first element.
struct Target {
  std::byte* data;
  Indices strides;
  WriteMode mode;
};

// Belongs to one thread.
class TileReader {
 public:
  explicit TileReader(const Source& source);

  // The tile in row-major order. Valid until the next call.
  const std::byte* Read(const Box& tile);

  // Puts the tile of a source that has maps at its place in `target`, which is always the same.
  void Write(const Box& tile, const Target& target);

  // Where the next tile is likely to be read, if the last one was a single stretch of memory.
  const std::byte* upcoming() const { return upcoming_; }

 private:
  // An operand with a value for each element of a tile. The next tile often needs the same.
  struct Expanded {
    const std::byte* first = nullptr;
    Shape extents;
    Scratch values;
  };

  struct Stage {
    Map::Kind kind;
    DType dtype;  // Of what it takes.
    std::size_t operand;
    std::optional<Converter> converter;
    AffineOperands affine;
  };

  void Gather(const Box& tile);
  void MapChunk(const Box& tile, Index first, Index count, std::byte* to);
  void BindOperands(Stage& stage, const Box& tile);
  const double* Expand(std::size_t operand, const Box& tile);

  const Source& source_;
  const Index stored_width_;
  const Index width_;
  std::vector<Stage> stages_;
  // Whether each operand has a buffer of its own, which lets the stages run on parts of a tile.
  const bool keeps_operands_;
  std::vector<Expanded> operands_;

  // What follows from the extents of the last tile.
  Shape extents_ = {0};
  RunPattern source_runs_;
  bool is_dense_ = false;

  const std::byte* gathered_ = nullptr;
  const std::byte* upcoming_ = nullptr;
  TileCopier gatherer_;
  TileCopier scatterer_;
  Scratch gather_memory_;
  Scratch chunk_memory_[2];
  Scratch result_memory_;
};

}  // namespace reaxis
