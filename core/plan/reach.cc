#include "core/plan/reach.h"

#include <algorithm>

namespace reaxis {
namespace {

// The position in a row-major array that lies so many bytes on. A negative distance gives the
// opposite of its length.
Indices Digits(Index bytes, const Indices& strides) {
  Indices digits;
  for (const Index stride : strides) {
    digits.push_back(bytes / stride);
    bytes %= stride;
  }
  return digits;
}

}  // namespace

ByteReach::ByteReach(Index offset, const Indices& all_strides, const Shape& all_extents,
                     Index width)
    : lowest(offset), highest(offset + width - 1) {
  for (DimensionIndex axis = 0; axis < Rank(all_extents); ++axis) {
    const Index distance = all_strides[axis] * (all_extents[axis] - 1);
    if (distance == 0) continue;
    (distance < 0 ? lowest : highest) += distance;
    strides.push_back(std::abs(all_strides[axis]));
    extents.push_back(all_extents[axis]);
  }
  if (width == 1) return;
  strides.push_back(1);
  extents.push_back(width);
}

Indices Coordinates(const Shape& extents, Index address) {
  Indices position(extents.size());
  for (DimensionIndex axis = Rank(extents) - 1; axis >= 0; --axis) {
    position[axis] = address % extents[axis];
    address /= extents[axis];
  }
  return position;
}

Box Hull(const Shape& extents, const ByteReach& reach) {
  Box hull{Coordinates(extents, reach.lowest), Coordinates(extents, reach.highest)};
  for (DimensionIndex axis = 0; axis < Rank(extents); ++axis) {
    hull.extents[axis] += 1 - hull.origin[axis];
  }
  return hull;
}

Indices FindMerges(const Shape& extents, std::span<const ByteReach> reaches) {
  const Indices sizes = DenseStrides(extents, 1);
  Indices firsts = {0};
  for (DimensionIndex axis = 1; axis < Rank(extents); ++axis) {
    const Index size = sizes[axis - 1];
    const auto carries = [&](const ByteReach& reach) {
      Index last = reach.lowest % size;
      for (DimensionIndex loop = 0; loop < Rank(reach.extents); ++loop) {
        last += reach.strides[loop] % size * (reach.extents[loop] - 1);
      }
      return last >= size;
    };
    if (std::ranges::none_of(reaches, carries)) firsts.push_back(axis);
  }
  firsts.push_back(Rank(extents));
  return firsts;
}

Bounds::Bounds(const Shape& extents, Index width)
    : extents_(extents),
      strides_(DenseStrides(extents, width)),
      low_(extents),
      high_(extents.size(), 0) {
  extents_.push_back(width);
}

void Bounds::Add(const Window& window, const Shape& read) {
  const ByteReach reach(window.offset, window.strides, read, ElementSize(window.dtype));
  const Indices low = Coordinates(extents_, reach.lowest);
  const Indices high = Coordinates(extents_, reach.highest);
  const Indices firsts = FindMerges(extents_, {&reach, 1});
  for (DimensionIndex axis = 0; axis < Rank(low_); ++axis) {
    // A window that runs over the end of an axis takes all of it, and goes on in the one before.
    const bool is_whole = !std::ranges::binary_search(firsts, axis);
    low_[axis] = std::min(low_[axis], is_whole ? 0 : low[axis]);
    high_[axis] = std::max(high_[axis], is_whole ? extents_[axis] - 1 : high[axis]);
  }
}

Box Bounds::box() const {
  Box box{low_, high_};
  for (DimensionIndex axis = 0; axis < Rank(low_); ++axis) box.extents[axis] += 1 - low_[axis];
  return box;
}

void Bounds::Move(Window& window) const {
  const Indices cropped = DenseStrides(box().extents, strides_.back());
  window.offset = Dot(Digits(window.offset, strides_), cropped) - Dot(low_, cropped);
  for (Index& stride : window.strides) stride = Dot(Digits(stride, strides_), cropped);
}

}  // namespace reaxis
