// The loops behind the instructions of an element program, for the SIMD target in use.
#pragma once

#include <cstddef>

#include "core/tensor/element_op.h"

namespace reaxis {

// Each argument is a run of `count` elements. Nothing needs to be aligned, and the result overlaps
// no argument. An element's result never depends on its place in the run.
using ElementKernel = void (*)(const std::byte* const* arguments, std::byte* result, Index count);

// One of the loops that an instruction takes. The first argument of each but the first loop is what
// the one before wrote, and any others are those of the instruction.
struct KernelCall {
  ElementKernel kernel = nullptr;
  Index result_width = 0;  // The bytes that it writes for one element.
  Index numbers = 1;       // What the kernel counts for one element: two parts of a complex one.
  int arguments = 1;
  // Takes the kernel's place, if there is one, where all arguments but the first are single values.
  ElementKernel uniform_kernel = nullptr;
};

using KernelCalls = absl::InlinedVector<KernelCall, 3>;

// For the ops from kConvert to kSpreadNan. A dtype is first widened, exactly, to one of a few
// carriers, so the loops number dtypes times carriers and not dtypes squared.
KernelCalls FindConversion(ElementOp op, DType from, DType to);

// For kTimes, kScale and kStandardize. `given` is the dtype of the arguments after x.
KernelCalls FindAffine(ElementOp op, DType from, DType given, DType to);

// For the ops from kAdd to kSqrt. `dtype` is that of the last argument.
KernelCall FindArithmetic(ElementOp op, DType dtype);

// For the ops from kExp on, which are within 4 ULP.
KernelCall FindFunction(ElementOp op, DType dtype);

// Writes elements [first, first + count) of a run that has each of `values` `times` times over.
// It may spoil kRepeatPadding bytes after them.
void RepeatValues(const std::byte* values, Index width, Index times, Index first, Index count,
                  std::byte* result);

inline constexpr Index kRepeatPadding = 64;

}  // namespace reaxis
