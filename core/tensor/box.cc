#include "core/tensor/box.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace reaxis {

std::optional<Box> Intersect(const Box& a, const Box& b) {
  for (DimensionIndex axis = 0; axis < Rank(a.extents); ++axis) {
    if (a.origin[axis] >= b.origin[axis] + b.extents[axis] ||
        b.origin[axis] >= a.origin[axis] + a.extents[axis]) {
      return std::nullopt;
    }
  }
  Box common = a;
  for (DimensionIndex axis = 0; axis < Rank(a.extents); ++axis) {
    const Index end = std::min(a.origin[axis] + a.extents[axis], b.origin[axis] + b.extents[axis]);
    common.origin[axis] = std::max(a.origin[axis], b.origin[axis]);
    common.extents[axis] = end - common.origin[axis];
  }
  return common;
}

Indices AllAxes(DimensionIndex rank) {
  Indices axes(rank);
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

Indices OtherAxes(const Indices& axes, DimensionIndex rank) {
  Indices others;
  for (DimensionIndex axis = 0; axis < rank; ++axis) {
    if (std::ranges::count(axes, axis) == 0) others.push_back(axis);
  }
  return others;
}

Indices Pick(std::span<const Index> values, std::span<const Index> axes) {
  Indices picked(axes.size());
  std::ranges::transform(axes, picked.begin(), [&](Index axis) { return values[axis]; });
  return picked;
}

bool IsRun(std::span<const Index> box, std::span<const Index> extents) {
  bool spread = false;  // Whether an outer axis has several positions.
  for (DimensionIndex axis = 0; axis < Rank(box); ++axis) {
    if (spread && box[axis] < extents[axis]) return false;
    spread = spread || box[axis] > 1;
  }
  return true;
}

Index RunAt(std::span<const Index> extents, Index first, Index limit, Index* origin, Index* box) {
  Index count = 1;
  bool whole = true;  // Whether the run covers every inner axis.
  for (DimensionIndex axis = Rank(extents) - 1; axis >= 0; --axis) {
    origin[axis] = first % extents[axis];
    first /= extents[axis];
    box[axis] = whole ? std::min(extents[axis] - origin[axis], limit / count) : 1;
    count *= box[axis];
    whole = whole && box[axis] == extents[axis];
  }
  return count;
}

BoxGrid::BoxGrid(Box region, Shape box, Indices order)
    : region_(std::move(region)), box_(std::move(box)), order_(std::move(order)), counts_(box_) {
  if (order_.empty()) order_ = AllAxes(Rank(box_));
  for (DimensionIndex axis = 0; axis < Rank(box_); ++axis) {
    counts_[axis] = CeilDiv(region_.extents[axis], box_[axis]);
    size_ *= counts_[axis];
  }
}

Box BoxGrid::operator[](Index position) const {
  Box box = region_;
  for (auto axis = order_.rbegin(); axis != order_.rend(); ++axis) {
    const Index start = position % counts_[*axis] * box_[*axis];
    position /= counts_[*axis];
    box.origin[*axis] += start;
    box.extents[*axis] = std::min(box_[*axis], region_.extents[*axis] - start);
  }
  return box;
}

}  // namespace reaxis
