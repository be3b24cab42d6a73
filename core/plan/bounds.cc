#include "core/plan/bounds.h"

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

Bounds::Bounds(const Shape& extents, Index width)
    : extents_(extents),
      strides_(DenseStrides(extents, width)),
      low_(extents),
      high_(extents.size(), 0) {}

void Bounds::Add(const Window& window, const Shape& read) {
  Indices low = Digits(window.offset, strides_);
  Indices high = low;
  for (DimensionIndex loop = 0; loop < Rank(read); ++loop) {
    const Indices step = Digits(window.strides[loop], strides_);
    for (DimensionIndex axis = 0; axis < Rank(step); ++axis) {
      (step[axis] < 0 ? low : high)[axis] += step[axis] * (read[loop] - 1);
    }
  }
  // A window that runs over the end of an axis takes all of it, and goes on in the next.
  for (DimensionIndex axis = Rank(low) - 1; axis >= 0; --axis) {
    const Index extent = extents_[axis];
    if (axis > 0 && (low[axis] < 0 || high[axis] >= extent)) {
      low[axis - 1] -= CeilDiv(std::max<Index>(-low[axis], 0), extent);
      high[axis - 1] += high[axis] / extent;
      low[axis] = 0;
      high[axis] = extent - 1;
    }
    low_[axis] = std::clamp<Index>(low[axis], 0, low_[axis]);
    high_[axis] = std::clamp(high[axis], high_[axis], extent - 1);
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
