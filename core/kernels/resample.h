// The weighted sums that resize an axis.
#pragma once

#include <cstddef>
#include <span>

#include "core/tensor/resampling.h"

namespace reaxis {

inline constexpr int kResampleWeightBits = 22;
// Lines of narrow positions go fastest in multiples of this.
inline constexpr Index kResampledLinesAtOnce = 8;

// Some lines along the resized axis, side by side. Each position of a line holds `width` elements
// that lie end to end. Strides are in bytes.
struct ResampledLines {
  // uint8 to uint8 sums as Pillow does, with weights of those bits. float32 may come from uint8 or
  // go to it, and float64 stays.
  DType from;
  DType to;
  Index width = 1;

  std::span<const Taps> taps;  // For each result.
  const double* weights;       // After NarrowWeights, with
  Index places;                // so many for each result.

  const std::byte* source;  // Of the first line, at the position `reach.first`.
  Taps reach;               // What may be read.
  Index source_step = 0;
  std::byte* target;
  Index target_step = 0;

  Index count = 1;
  Index source_line_step = 0;
  Index target_line_step = 0;
};

// Turns the `count` weights of one result, within all its places, into those that the sums for
// these dtypes take.
void NarrowWeights(DType from, DType to, std::span<double> places, Index count);

// Each sum takes its taps in order, so its bits do not depend on how the lines lie.
void ResampleLines(const ResampledLines& lines);

}  // namespace reaxis
