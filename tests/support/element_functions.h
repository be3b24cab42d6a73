// The operators and functions of `map` on single numbers, and the dtypes that NumPy 2 gives them.
#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "tests/support/values.h"

namespace reaxis::testing {

struct OperandType {
  DType dtype = DType::kBool;
  bool weak = false;  // A number or a list in the text.
};

struct ElementFunction {
  enum class Family {
    kArithmetic,
    kSigned,    // The same, but not of bool.
    kDividing,  // The same, but bool becomes int8.
    kTrueDivide,
    kBitwise,
    kComparison,
    kReal,         // Of real numbers, and rounded once.
    kApproximate,  // The same, within 4 ULP.
    kWhere,
  };

  // The dtype in which the operands meet, or nothing if the function does not take them.
  std::optional<DType> MeetingType(std::span<const OperandType> operands) const;
  DType ResultType(DType meeting) const {
    return family == Family::kComparison ? DType::kBool : meeting;
  }

  // `dtype` is the meeting type, or float32 in place of a narrower float.
  Real Compute(std::span<const Real> operands, DType dtype) const;

  std::string_view name;
  int arity = 0;
  Family family = Family::kArithmetic;
  Real (*of_floats)(std::span<const Real> operands, bool single) = nullptr;
  // Where `of_floats` would not do. The result is wrapped afterwards.
  __int128_t (*of_integers)(__int128_t first, __int128_t second) = nullptr;
};

std::span<const ElementFunction> AllElementFunctions();

// Takes "sub" for "-", and so on. Null if there is none.
const ElementFunction* FindElementFunction(std::string_view name, std::size_t arity);

}  // namespace reaxis::testing
