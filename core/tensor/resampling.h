// Which elements of an axis make each element of the same axis resized, and with what weights.
// These are the rules of Pillow and OpenCV, down to the roundings that decide a pixel.
#pragma once

#include <span>

#include "core/tensor/shape.h"

namespace reaxis {

struct Resampling {
  enum class Method {
    kNearest,
    kLinear,
    kCubic,
    kLanczos,
    kArea,
    kEnlargingArea,  // What OpenCV takes for kArea, on all axes, as soon as one of them grows.
  };
  enum class Library { kPillow, kOpenCv };

  double scale() const { return static_cast<double>(from) / static_cast<double>(to); }

  Method method = Method::kLinear;
  Library like = Library::kPillow;
  Index from = 1;  // The extent before and after, each at most kLongestResizedAxis.
  Index to = 1;
};

// Up to here, a double tells positions apart by a thousandth of an element.
inline constexpr Index kLongestResizedAxis = Index{1} << 40;

// Consecutive positions of the source. The taps of a result are those that it is made from.
struct Taps {
  Index first = 0;
  Index count = 0;
};

// No result has more taps than this.
Index MostTaps(const Resampling& resampling);

// Holds the taps of `count` results from `first` on. It is never longer than LongestReach.
Taps Reach(const Resampling& resampling, Index first, Index count);
Index LongestReach(const Resampling& resampling, Index count);

// Finds the taps of the results from `first` on. Each has MostTaps places in `weights`, of which it
// uses the first. A weight of 0 at either end is left out.
void FindTaps(const Resampling& resampling, Index first, std::span<Taps> taps, double* weights);

}  // namespace reaxis
