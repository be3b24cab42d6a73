// Kernels that change the type or the byte order of a run of elements. Runs need no alignment, and
// the two sides do not overlap.
#pragma once

#include <cstddef>

#include "reaxis/tensor.h"

namespace reaxis {

// How a float becomes an integer. Floats are always rounded to the nearest, ties to even.
enum class Rounding { kTowardZero, kNearest };

// A cast between two dtypes, as the cast step defines it: rounded once, and saturating.
class Converter {
 public:
  using Function = void (*)(const std::byte* from, std::byte* to, Index count);

  // Never from a complex dtype to a real one.
  Converter(DType from, DType to, Rounding rounding = Rounding::kTowardZero);

  void operator()(const std::byte* from, std::byte* to, Index count) const;

 private:
  // A dtype is first widened, exactly, to one of a few carriers; so the functions number dtypes
  // times carriers, not dtypes squared. A stage with nothing to do is left out.
  struct Stage {
    Function function;
    Index size;  // Of what it writes for one number.
  };

  Index from_size_;
  Index numbers_;  // In one element.
  absl::InlinedVector<Stage, 3> stages_;
};

void SwapBytes(DType dtype, const std::byte* from, std::byte* to, Index count);

// Gives a complex number with one NaN part two.
void SpreadNan(DType dtype, const std::byte* from, std::byte* to, Index count);

}  // namespace reaxis
