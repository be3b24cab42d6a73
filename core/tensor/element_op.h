// The operations that make one element from the elements at the same position of other tensors.
// Steps are turned into these, the planner strings them together, and the kernels run them.
#pragma once

#include <cstdint>
#include <string_view>

#include "reaxis/tensor.h"

namespace reaxis {

// Unless an op says otherwise, its arguments and its result have one dtype: bool, an integer,
// float32 or float64. Integers wrap, and their division by zero gives 0.
enum class ElementOp : std::uint8_t {
  // From any dtype to any other, but never from a complex one to a real one. Both round once and
  // saturate. They differ in how a float becomes an integer: toward zero, or to the nearest.
  kConvert,
  kConvertToNearest,
  // Of any dtype.
  kSwapBytes,
  // Gives a complex number with one NaN part two.
  kSpreadNan,

  // These take an x of any dtype that float32 holds, and then float64 arguments. They compute in
  // float64 and round once to the result, which is float32 or any narrower float. Where the product
  // is the same either way, kTimes may be given a float32 factor, and computes in float32.
  // Of the arguments after x, only the float64 factor of kTimes may be NaN.
  kTimes,        // (x, factor): x * factor
  kScale,        // (x, factor, term): x * factor + term
  kStandardize,  // (x, mean, std, 1 / std): (x - mean) / std. See StandardizesExactly.

  kAdd,
  kSubtract,
  kMultiply,
  kDivide,  // Of floats.
  kFloorDivide,
  kModulo,  // With the sign of the divisor.
  kPower,
  kMinimum,  // NaN wins, here and in kMaximum.
  kMaximum,
  kNegate,
  kAbs,
  kSign,

  // Of bool and integers.
  kAnd,
  kOr,
  kXor,
  kNot,
  kCountBits,  // Of integers.

  // These give bool. To ask for "greater", swap the arguments.
  kLess,
  kLessEqual,
  kEqual,
  kNotEqual,
  kIsNan,  // Of floats, as is kIsFinite.
  kIsFinite,

  // (condition, if true, if false). The condition is bool, and the others have any one dtype.
  kWhere,

  // Of floats.
  kFloor,
  kCeil,
  kRound,  // Ties go to even.
  kSqrt,
  kExp,
  kLog,
  kLog1p,
  kLog2,
  kLog10,
  kSin,
  kCos,
  kTanh,
  kSigmoid,
};

// What explain calls it.
std::string_view OpName(ElementOp op);

// About how many cheap vector operations, such as an addition of float32, it costs on `dtype`.
int OpCost(ElementOp op, DType dtype);

// Whether kStandardize, which multiplies and then corrects, gives the bits of a true division for
// every float32 x. It does if `std` is positive, and neither number is extremely large or small.
bool StandardizesExactly(double mean, double std);

}  // namespace reaxis
