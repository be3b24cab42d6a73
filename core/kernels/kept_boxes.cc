#include "core/kernels/kept_boxes.h"

#include <algorithm>

#include "core/tensor/numbers.h"

namespace reaxis {

template <typename T>
bool KeptBoxes::OfferAs(const std::byte* corners, Index box_class) {
  const auto column = [&](int number) { return memory_ + number * capacity_ * sizeof(Index); };
  const T left = ReadNumber<T>(corners, 0);
  const T top = ReadNumber<T>(corners, 1);
  const T right = ReadNumber<T>(corners, 2);
  const T bottom = ReadNumber<T>(corners, 3);
  const T area = (right - left) * (bottom - top);
  for (Index kept = 0; kept < size_; ++kept) {
    if (ReadNumber<Index>(column(4), kept) != box_class) continue;
    const T x1 = ReadNumber<T>(column(0), kept);
    const T y1 = ReadNumber<T>(column(1), kept);
    const T x2 = ReadNumber<T>(column(2), kept);
    const T y2 = ReadNumber<T>(column(3), kept);
    const T shared = std::max<T>(0, std::min(x2, right) - std::max(x1, left)) *
                     std::max<T>(0, std::min(y2, bottom) - std::max(y1, top));
    if (shared / ((x2 - x1) * (y2 - y1) + area - shared) > iou_) return false;
  }
  for (int corner = 0; corner < 4; ++corner) {
    WriteNumber(column(corner), size_, ReadNumber<T>(corners, corner));
  }
  WriteNumber(column(4), size_++, box_class);
  return true;
}

bool KeptBoxes::Offer(const std::byte* corners, Index box_class) {
  return dtype_ == DType::kFloat32 ? OfferAs<float>(corners, box_class)
                                   : OfferAs<double>(corners, box_class);
}

}  // namespace reaxis
