#include "tests/support/random.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace reaxis::testing {
namespace {

template <typename Draw>
Tensor Drawn(const TensorSpec& spec, std::string name, Draw draw) {
  NewTensor made(spec, std::move(name));
  const Index count = Numbers(made.tensor()).size();
  for (Index i = 0; i < count; ++i) made.Set(i, draw());
  return made.tensor();
}

}  // namespace

Indices Random::Permutation(Index count) {
  Indices order;
  for (Index i = 0; i < count; ++i) order.insert(order.begin() + Between(0, i), i);
  return order;
}

Tensor RandomBits(Random& random, const TensorSpec& spec, std::string name) {
  NewTensor made(spec, std::move(name));
  const std::span<std::byte> bytes = made.bytes();
  const std::uint64_t allowed = spec.dtype == DType::kBool ? 0x0101010101010101 : ~0ULL;
  for (std::size_t i = 0; i < bytes.size(); i += sizeof(allowed)) {
    const std::uint64_t bits = random.Bits() & allowed;
    std::memcpy(&bytes[i], &bits, std::min(sizeof(bits), bytes.size() - i));
  }
  return made.tensor();
}

Tensor RandomUniform(Random& random, const TensorSpec& spec, double lowest, double highest,
                     std::string name) {
  return Drawn(spec, std::move(name),
               [&] { return lowest + (highest - lowest) * random.Fraction(); });
}

Tensor RandomIntegers(Random& random, const Shape& shape, Index lowest, Index highest,
                      std::string name) {
  DType dtype = DType::kInt64;
  do {
    dtype = random.Pick(AllDTypes());
  } while (!IsInteger(dtype) || RoundTo(dtype, highest) != highest);
  NewTensor tensor({dtype, shape}, std::move(name));
  lowest = static_cast<Index>(RoundTo(dtype, lowest));
  for (Index i = 0; i < ElementCount(shape); ++i) tensor.Set(i, random.Between(lowest, highest));
  return tensor.tensor();
}

Tensor RandomValues(Random& random, const TensorSpec& spec, std::string name) {
  if (spec.dtype == DType::kBool || (IsInteger(spec.dtype) && random.OneIn(2))) {
    return RandomBits(random, spec, std::move(name));
  }
  if (random.OneIn(3)) return Drawn(spec, std::move(name), [&] { return random.Between(-2, 3); });
  if (!random.OneIn(3)) {
    const double lowest = random.Pick({-4.0, 0.0, 100.0});
    return RandomUniform(random, spec, lowest, lowest + 8, std::move(name));
  }
  const Index rarity = std::max<Index>(ElementCount(spec.shape) / random.Pick({2, 20}), 3);
  return Drawn(spec, std::move(name), [&]() -> Real {
    return random.OneIn(rarity) ? random.Pick({kNan, -kNan, kInf, -kInf, -0.0L})
                                : 8 * random.Fraction() - 4;
  });
}

Shape AwkwardShape(Random& random, DimensionIndex rank, Index max_elements) {
  Shape shape(rank);
  for (const Index axis : random.Permutation(rank)) {
    do {
      shape[axis] = random.Pick(kAwkwardExtents);
      // Zeros are made rarer, or half of the shapes of rank 5 would be empty.
    } while (shape[axis] > max_elements || (shape[axis] == 0 && !random.OneIn(6)));
    max_elements /= std::max<Index>(shape[axis], 1);
  }
  return shape;
}

}  // namespace reaxis::testing
