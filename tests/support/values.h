// Elements of any dtype as long doubles, which hold each of them exactly. Shares no code with the
// kernels.
#pragma once

#include <cstddef>
#include <limits>
#include <span>
#include <string>
#include <vector>

#include "core/tensor/dtype.h"
#include "core/tensor/shape.h"

namespace reaxis::testing {

using Real = long double;
static_assert(std::numeric_limits<Real>::digits >= 64, "Real must hold every 64-bit integer");

inline constexpr Real kInf = std::numeric_limits<Real>::infinity();
inline constexpr Real kNan = std::numeric_limits<Real>::quiet_NaN();

// The numbers of a tensor in row-major order; a complex element is two of them.
class Numbers {
 public:
  explicit Numbers(const Tensor& tensor);

  Index size() const { return size_; }
  Real operator[](Index i) const { return load_(bytes_, i); }

 private:
  const std::byte* bytes_;
  Index size_;
  Real (*load_)(const std::byte*, Index);
};

// A tensor being filled. It starts as zeros.
class NewTensor {
 public:
  explicit NewTensor(TensorSpec spec, std::string name = "");

  const Tensor& tensor() const { return tensor_; }
  std::span<std::byte> bytes() { return bytes_; }

  // Sets number `i` by the rules of the cast step.
  void Set(Index i, Real value, bool round_to_nearest = false);

 private:
  Tensor tensor_;
  std::span<std::byte> bytes_;
};

// The values repeat until the tensor is full.
Tensor MakeTensor(DType dtype, Shape shape, const std::vector<Real>& values, std::string name = "");

// The numbers first, first + 1, ...
Tensor Counting(DType dtype, Shape shape, Real first = 0, std::string name = "");

std::vector<Real> ValuesOf(const Tensor& tensor);

// What the cast step makes of `value`.
Real RoundTo(DType dtype, Real value);

// The distance between neighbouring values of a float dtype at `value`; 0 unless that is finite.
Real Ulp(DType dtype, Real value);

// How far `actual` is from `exact`, in units in the last place of a float dtype at `exact`. Two
// NaNs and equal infinities are 0 apart; either is infinitely far from anything else.
double UlpError(DType dtype, Real actual, Real exact);

}  // namespace reaxis::testing
