// Makes quantiles from the two elements on either side of each.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <limits>

#include "core/tensor/numbers.h"
#include "core/tensor/ordering.h"

namespace reaxis {

// Where a quantile falls among `count` sorted elements, of which there is at least one.
struct QuantilePlace {
  QuantilePlace(double q, Index count) {
    const double place = static_cast<double>(count - 1) * q;
    below = std::min(static_cast<Index>(place), count - 1);
    fraction = below == count - 1 ? 0 : place - static_cast<double>(below);
    above = below + (fraction > 0 ? 1 : 0);
  }

  Index below;
  Index above;
  double fraction;
};

// Writes the results of one row after another. They are all there after Flush.
class Interpolator {
 public:
  Interpolator(const Quantiles& quantiles, DType dtype, std::byte* results);

  // element(rank) gives the bits of one of the row's `count` sorted elements. With none, the
  // results are NaN.
  template <typename Element>
  void AddRow(Index count, Element element) {
    using Bits = decltype(element(0));
    for (const double q : quantiles_.q) {
      const QuantilePlace place(q, std::max<Index>(count, 1));
      WriteNumber(neighbours_.data(), 2 * pending_, count > 0 ? element(place.below) : Bits{});
      WriteNumber(neighbours_.data(), 2 * pending_ + 1, count > 0 ? element(place.above) : Bits{});
      fractions_[pending_] = count > 0 ? place.fraction : std::numeric_limits<double>::quiet_NaN();
      if (++pending_ == kBatch) Flush();
    }
  }

  void Flush();

 private:
  static constexpr Index kBatch = 256;

  const Quantiles& quantiles_;
  const DType dtype_;
  std::byte* results_;
  Index pending_ = 0;
  std::array<std::byte, 2 * kBatch * sizeof(double)> neighbours_;
  std::array<double, kBatch> fractions_;
};

}  // namespace reaxis
