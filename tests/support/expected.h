// A right answer, and how far from it a result may be.
#pragma once

#include <string>

#include "tests/support/values.h"

namespace reaxis::testing {

struct Expected {
  // For a result that must have these very bits, NaN payloads too.
  static Expected Bits(const Tensor& tensor) { return {tensor, tensor, tensor, true}; }

  // For one that must have these values, with any NaN for a NaN.
  static Expected Values(const Tensor& tensor) { return {tensor, tensor, tensor, false}; }

  Tensor tensor;  // The exact answer, rounded once.
  Tensor lowest;  // Each number of a result lies between these two.
  Tensor highest;
  bool bitwise = false;
};

// Fills an Expected from exact values and their error bounds.
class NewExpected {
 public:
  explicit NewExpected(const TensorSpec& spec) : tensor_(spec), lowest_(spec), highest_(spec) {}

  // A float64 computation may miss `exact` by some dozens of roundings at the size of `scale`: for
  // a sum, that is the sum of the terms' magnitudes.
  void Set(Index i, Real exact, Real scale);

  // For a result that may miss `exact` by `slack`.
  void SetWithin(Index i, Real exact, Real slack);

  // Any number will do, and so will NaN.
  void SetUnknown(Index i);

  Expected expected() const { return {tensor_.tensor(), lowest_.tensor(), highest_.tensor()}; }

 private:
  NewTensor tensor_;
  NewTensor lowest_;
  NewTensor highest_;
};

// Empty when `actual` is right; otherwise the first thing that is wrong with it. Names do not
// count.
std::string Mismatch(const Tensor& actual, const Expected& expected);

}  // namespace reaxis::testing
