// Finds the few scores that may be among the best.
#pragma once

#include <cstddef>
#include <cstdint>

#include "reaxis/tensor.h"

namespace reaxis {

struct Sieve {
  static constexpr Index kMultiple = 16;

  // A score passes unless `sign` times it is below its threshold, so NaN always does.
  float sign;
  // They repeat every `period` scores, which is a multiple of kMultiple.
  const float* thresholds;
  Index period;
};

// Writes the positions of the scores that pass, in order, and returns how many do. The scores are
// float32, or int32 that are rounded to it.
Index Sift(const Sieve& sieve, DType dtype, const std::byte* scores, Index count,
           std::int32_t* positions);

}  // namespace reaxis
