// The boxes that non-maximum suppression has kept so far.
#pragma once

#include <cstddef>

#include "core/tensor/shape.h"

namespace reaxis {

class KeptBoxes {
 public:
  // `dtype` is float32 or float64. `memory` has Suppress::kBytesForEach for each of `capacity`.
  KeptBoxes(DType dtype, double iou, Index capacity, std::byte* memory)
      : dtype_(dtype), iou_(iou), capacity_(capacity), memory_(memory) {}

  Index size() const { return size_; }

  // Keeps the box x1, y1, x2, y2, unless its intersection over union with a kept one of its class
  // is above the limit. That is worked out in the boxes' own precision, as torchvision does.
  bool Offer(const std::byte* corners, Index box_class);

 private:
  template <typename T>
  bool OfferAs(const std::byte* corners, Index box_class);

  const DType dtype_;
  const double iou_;
  const Index capacity_;
  std::byte* const memory_;  // A column for the classes, and one for each corner.
  Index size_ = 0;
};

}  // namespace reaxis
