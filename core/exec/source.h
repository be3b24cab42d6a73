// A box of one piece of a view, once its bytes are in memory, and how it is read tile by tile.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "core/exec/scratch.h"
#include "core/kernels/copy.h"
#include "core/plan/view.h"

namespace reaxis {

// Strides are in bytes, and `data` is the first element.
struct Strided {
  const std::byte* At(std::span<const Index> position) const { return data + Dot(position, strides); }

  const std::byte* data = nullptr;
  Indices strides;
  std::shared_ptr<const void> owner;
};

struct Source {
  DType dtype() const { return maps.empty() ? stored : maps.back().result; }

  // Keeps the listed axes, in that order.
  void PickAxes(std::span<const Index> axes);

  Strided elements;
  DType stored;
  std::span<const Map> maps;
  std::vector<Strided> operands;  // Of all the maps, in order.
};

// Elements that pass through a thread's buffers at a time: few enough for all of a tile's stages to
// stay in L2, and enough to hide the planning of its copies.
inline constexpr Index kTileElements = 8192;

// Grows `tile` within `bound` to at most `elements`: first until it reads `source` in runs of a
// few cache lines, and then from its last axis on.
Shape GrowTile(Shape tile, const Shape& bound, const Source& source, Index elements);

// Belongs to one thread.
class TileReader {
 public:
  explicit TileReader(const Source& source) : source_(source), operands_(source.operands.size()) {}

  // The tile in row-major order, with its maps applied. Valid until the next call. If it has to be
  // written anywhere, and `room` is given, that is where.
  const std::byte* Read(const Box& tile, std::byte* room = nullptr);

 private:
  // An operand with a value for each element of a tile. The next tile often needs the same.
  struct Expanded {
    const std::byte* first = nullptr;
    Shape extents;
    Scratch values;
  };

  const double* Expand(std::size_t operand, const Box& tile);
  void Apply(const Map& map, DType dtype, std::size_t operand, const Box& tile,
             const std::byte* from, std::byte* to);

  const Source& source_;
  std::vector<Expanded> operands_;
  Scratch stages_[2];
};

// Copies on this thread.
void CopyStrided(const Shape& extents, Index width, const std::byte* source,
                 std::span<const Index> source_strides, std::byte* target,
                 std::span<const Index> target_strides, WriteMode mode = WriteMode::kCached);

// Streams a result that would only push itself out of the cache.
WriteMode WriteModeFor(Index bytes);

}  // namespace reaxis
