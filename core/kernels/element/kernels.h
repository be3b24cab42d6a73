// The loops behind the instructions of an element program, for the SIMD target in use.
#pragma once

#include <cstddef>

#include "core/tensor/element_op.h"

namespace reaxis {

// Each argument is a run of `count` elements. Nothing needs to be aligned, and the result overlaps
// no argument. An element's result never depends on its place in the run.
using ElementKernel = void (*)(const std::byte* const* arguments, std::byte* result, Index count);

// One of the loops that an instruction takes. Each but the first reads what the one before wrote.
struct KernelCall {
  ElementKernel kernel;
  Index result_width;  // The bytes that it writes for one element.
  Index numbers = 1;   // What the kernel counts for one element: two, for parts of a complex one.
};

using KernelCalls = absl::InlinedVector<KernelCall, 3>;

// For the ops from kConvert to kStandardize. `from` is the dtype of the first argument. A dtype is
// first widened, exactly, to one of a few carriers, so the loops number dtypes times carriers and
// not dtypes squared.
KernelCalls FindConversion(ElementOp op, DType from, DType to);

// For the ops from kAdd to kSqrt. `dtype` is that of the last argument.
ElementKernel FindArithmetic(ElementOp op, DType dtype);

// For the ops from kExp on, which are within 4 ULP.
ElementKernel FindFunction(ElementOp op, DType dtype);

// Writes elements [first, first + count) of a run that has each of `values` `times` times over.
// It may spoil kRepeatPadding bytes after them.
void RepeatValues(const std::byte* values, Index width, Index times, Index first, Index count,
                  std::byte* result);

inline constexpr Index kRepeatPadding = 64;

}  // namespace reaxis
