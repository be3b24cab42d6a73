#include "core/exec/tiles/loaded_piece.h"

#include <algorithm>

#include "core/tensor/loops.h"

namespace reaxis {

void LoadedPiece::PickAxes(std::span<const Index> axes) {
  for (LoadedWindow& window : windows) window.strides = Pick(window.strides, axes);
}

Shape GrowTile(Shape tile, const Shape& bound, const LoadedPiece& source, Index elements) {
  // Returns whether the axis is now whole. A cut at a multiple of 64 keeps runs on cache lines.
  const auto widen = [&](Index axis, Index wanted) {
    Index extent = std::min(wanted, elements / (ElementCount(tile) / tile[axis]));
    if (extent < bound[axis] && extent > 64) extent -= extent % 64;
    tile[axis] = std::clamp(extent, tile[axis], bound[axis]);
    return tile[axis] == bound[axis];
  };
  const Indices& strides = source.leading().strides;
  const Indices order = AxesByStride(strides);
  Index missing = std::clamp<Index>(elements / 64 / ElementSize(source.leading().dtype), 64, 128);
  for (auto axis = order.rbegin(); axis != order.rend() && missing > 1; ++axis) {
    if (strides[*axis] == 0) continue;
    if (!widen(*axis, missing)) break;
    missing = CeilDiv(missing, tile[*axis]);
  }
  for (DimensionIndex axis = Rank(tile) - 1; axis >= 0 && widen(axis, bound[axis]);) --axis;
  return tile;
}

}  // namespace reaxis
