// The arithmetic of the affine and normalize steps: in float64, and rounded once to the dtype.
#pragma once

#include <cstddef>

#include "reaxis/tensor.h"

namespace reaxis {

struct AffineOperands {
  // x * factor + term, or (x - term) / factor when `standardize`.
  bool standardize;
  // Both have a value for each element, or both have one for all.
  bool per_element;
  const double* factors;
  const double* terms;
};

// `dtype` is a real float. The two sides do not overlap.
void ApplyAffine(const AffineOperands& operands, DType dtype, const std::byte* from, std::byte* to,
                 Index count);

}  // namespace reaxis
