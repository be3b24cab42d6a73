// Seeded random choices and tensors, the same with every standard library.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <string>

#include "tests/support/values.h"

namespace reaxis::testing {

class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) {}

  // SplitMix64.
  std::uint64_t Bits() {
    std::uint64_t bits = state_ += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
  }

  // Both ends are included.
  Index Between(Index lowest, Index highest) {
    return lowest + static_cast<Index>(Bits() % static_cast<std::uint64_t>(highest - lowest + 1));
  }

  bool OneIn(Index cases) { return Between(1, cases) == 1; }

  // From 0 up to 1.
  double Fraction() { return static_cast<double>(Bits() >> 11) * 0x1p-53; }

  template <typename Choices>
  auto Pick(const Choices& choices) {
    return std::begin(choices)[Between(0, std::ssize(choices) - 1)];
  }
  template <typename T>
  T Pick(std::initializer_list<T> choices) {
    return Pick<std::initializer_list<T>>(choices);
  }

  // The numbers below `count`, shuffled.
  Indices Permutation(Index count);

 private:
  std::uint64_t state_;
};

// Any bits at all, signalling NaNs too; a bool is 0 or 1.
Tensor RandomBits(Random& random, const TensorSpec& spec, std::string name = "");

// Floats spread evenly from `lowest` to `highest`, or the integers that they are cast to.
Tensor RandomUniform(Random& random, const TensorSpec& spec, double lowest, double highest,
                     std::string name = "");

// Integers up to `highest`, in any dtype that holds it, and down to `lowest` as far as that
// reaches.
Tensor RandomIntegers(Random& random, const Shape& shape, Index lowest, Index highest,
                      std::string name = "");

// Values to compute on. Some tensors have ties and zeros, some a few NaNs and infinities, and some
// the whole range of an integer dtype.
Tensor RandomValues(Random& random, const TensorSpec& spec, std::string name = "");

// A shape of at most `max_elements`, with extents that fall on and beside the edges of vectors.
Shape AwkwardShape(Random& random, DimensionIndex rank, Index max_elements);

inline constexpr Index kAwkwardExtents[] = {0, 1, 2, 3, 15, 16, 17, 63, 64, 65};

}  // namespace reaxis::testing
