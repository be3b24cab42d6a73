// One cast or byte swap of a plain run of elements, for callers that have no program to run.
#pragma once

#include <cstddef>

#include "core/kernels/element/kernels.h"

namespace reaxis {

// Runs need no alignment, and the two sides do not overlap.
class Converter {
 public:
  // `op` is kConvert, kConvertToNearest or kSwapBytes.
  Converter(DType from, DType to, ElementOp op = ElementOp::kConvert);

  void operator()(const std::byte* from, std::byte* to, Index count) const;

 private:
  Index from_width_;
  KernelCalls calls_;
};

}  // namespace reaxis
