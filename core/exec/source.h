// A box of one piece of a view, once its bytes are in memory.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "core/plan/view.h"

namespace reaxis {

// Strides are in bytes, and `data` is the first element.
struct Strided {
  const std::byte* At(std::span<const Index> position) const {
    return data + Dot(position, strides);
  }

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

}  // namespace reaxis
