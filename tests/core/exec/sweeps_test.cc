// Every permutation, set of axes and cast, on each SIMD target, against the reference.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <string>
#include <vector>

#include "core/base/text.h"
#include "core/ops/reductions.h"
#include "tests/core/exec/engine_checks.h"
#include "tests/support/random.h"

namespace reaxis::testing {
namespace {

using enum DType;

constexpr DType kEachWidth[] = {kUint8, kFloat16, kFloat32, kFloat64, kComplex128};
constexpr DimensionIndex kHighestRank = 5;
constexpr Index kMostElements = 100'000;

std::vector<Indices> AxisSets(DimensionIndex rank) {
  std::vector<Indices> sets(1 << rank);
  for (std::size_t bits = 0; bits < sets.size(); ++bits) {
    for (DimensionIndex axis = 0; axis < rank; ++axis) {
      if ((bits >> axis & 1) != 0) sets[bits].push_back(axis);
    }
  }
  return sets;
}

// Empty also where the op has no answer for an empty axis and says so.
std::string ReduceFault(ReduceOp op, const Tensor& x, const Indices& axes,
                        const char* options = "") {
  const std::string chain = Cat("reduce(", OpName(op), ", axes=", axes, options, ")");
  const auto is_empty = [&](Index axis) { return x.spec.shape[axis] == 0; };
  if (!NeedsAnElement(op) || std::ranges::none_of(axes, is_empty)) return Fault(chain, {x});
  return Refusal(chain, {x}).empty() ? Cat(chain, " takes ", x.spec) : "";
}

// Sum, mean, min, max, and one op at random.
std::string CommonReduceFault(Random& random, const Tensor& x, const Indices& axes) {
  using enum ReduceOp;
  std::string faults;
  for (const ReduceOp op : {kSum, kMean, kMin, kMax, random.Pick(AllReduceOps())}) {
    faults += ReduceFault(op, x, axes, random.OneIn(4) ? ", keepdims=true" : "");
  }
  return faults;
}

TEST(Sweep, EveryPermutation) {
  Random random(1);
  for (DimensionIndex rank = 0; rank <= kHighestRank; ++rank) {
    Indices axes(rank);
    std::iota(axes.begin(), axes.end(), 0);
    do {
      for (const DType dtype : kEachWidth) {
        for (Index round = 0; round < Rounds(3); ++round) {
          const Tensor x = RandomBits(random, {dtype, AwkwardShape(random, rank, kMostElements)});
          ASSERT_EQ(Fault(Cat("permute(", axes, ")"), {x}), "");
        }
      }
    } while (std::ranges::next_permutation(axes).found);
  }
}

TEST(Sweep, EverySetOfAxes) {
  Random random(2);
  for (DimensionIndex rank = 0; rank <= kHighestRank; ++rank) {
    for (const Indices& axes : AxisSets(rank)) {
      for (const DType dtype : RealDTypes()) {
        if (Rounds(2) == 1 && random.OneIn(2)) continue;
        const Tensor x = RandomValues(random, {dtype, AwkwardShape(random, rank, kMostElements)});
        ASSERT_EQ(CommonReduceFault(random, x, axes), "");
      }
    }
  }
}

TEST(Sweep, EveryPairOfExtents) {
  Random random(3);
  for (const Index rows : kAwkwardExtents) {
    for (const Index columns : kAwkwardExtents) {
      for (const DType dtype : AllDTypes()) {
        ASSERT_EQ(Fault("permute(1,0)", {RandomBits(random, {dtype, {rows, columns}})}), "");
      }
      for (const DType dtype : {kUint8, kFloat16, kFloat32, kFloat64, random.Pick(RealDTypes())}) {
        const Tensor x = RandomValues(random, {dtype, {rows, columns}});
        for (const Indices& axes : AxisSets(2)) ASSERT_EQ(CommonReduceFault(random, x, axes), "");
      }
    }
  }
}

// Kernels treat a few channels specially, and write past the cache only when the tensor is large.
TEST(Sweep, FewChannelsAndLargeTransposes) {
  Random random(4);
  for (const DType dtype : kEachWidth) {
    for (Index channels = 2; channels <= 9; ++channels) {
      for (const Shape& shape : {Shape{1031, channels}, Shape{channels, 1031}}) {
        const Tensor x = RandomBits(random, {dtype, shape});
        ASSERT_EQ(Fault("permute()", {x}), "");
        ASSERT_EQ(Fault("slice(:, ::-1) | permute()", {x}), "");
      }
    }
    const Index rows = Rounds(16 << 10) / ElementSize(dtype);
    for (const Shape& shape : {Shape{rows, 1024}, Shape{rows + 1, 1031}}) {
      ASSERT_EQ(Fault("permute()", {RandomBits(random, {dtype, shape})}), "");
    }
  }
}

// Long and short groups, beside many and few others, take different ways through a fold.
const Shape kFoldShapes[] = {{67, 5, 1}, {3, 4100, 1},  {2, 70, 3},
                             {2, 5, 37}, {1, 2100, 17}, {1, 17, 1040}};

TEST(Sweep, EveryReductionOfEveryDType) {
  Random random(5);
  for (const DType dtype : AllDTypes()) {
    for (const Shape& shape : kFoldShapes) {
      for (const ReduceOp op : AllReduceOps()) {
        if (!ResultType(op, dtype).ok() || (Rounds(2) == 1 && random.OneIn(2))) continue;
        const Tensor x = RandomValues(random, {dtype, shape});
        ASSERT_EQ(ReduceFault(op, x, {1}, random.OneIn(2) ? ", skip_nan=true" : ""), "");
        // A mask of the leading axes keeps or drops whole rows.
        for (const Shape& masked : {shape, Shape{shape[0], shape[1]}}) {
          const Tensor mask = RandomBits(random, {kBool, masked}, "m");
          ASSERT_EQ(Fault(Cat("reduce(", OpName(op), ", axes=[1], mask=@m)"), {x, mask}), "");
        }
      }
    }
  }
}

TEST(Sweep, EveryComparisonOfEveryDType) {
  Random random(6);
  for (const DType dtype : RealDTypes()) {
    for (const CompareOp op : AllCompareOps()) {
      if (op == CompareOp::kBitHamming && IsFloat(dtype)) continue;
      const auto fault = [&](const Shape& x, const Shape& y, const char* options) {
        return Fault(Cat("compare(", OpName(op), ", @y, axes=[1]", options, ")"),
                     {RandomValues(random, {dtype, x}), RandomValues(random, {dtype, y}, "y")});
      };
      for (const Shape& shape : kFoldShapes) ASSERT_EQ(fault(shape, shape, ""), "");
      ASSERT_EQ(fault({19, 37}, {37}, ""), "");
      ASSERT_EQ(fault({3, 37}, {2, 37}, ", all_pairs=true"), "");
      ASSERT_EQ(fault({13, 37}, {35, 37}, ", all_pairs=true"), "");
      ASSERT_EQ(fault({5, 2100}, {9, 2100}, ", all_pairs=true"), "");
    }
  }
}

// The numbers at which some cast changes its mind, as near as the dtype gets, and their neighbours.
std::vector<Real> CastBoundaries() {
  std::vector<Real> magnitudes = {0, kInf, kNan, 0.5, 1.5, 2.5, 254.5, 255.5};
  for (int exponent = -152; exponent <= 130; ++exponent) {
    magnitudes.push_back(std::ldexp(1.0L, exponent));
    // Ties, for each length of significand: one that rounds down, one up, and one to the next
    // power.
    for (const int digits : {3, 4, 8, 11, 24, 53}) {
      const Real half = std::ldexp(1.0L, -digits);
      for (const Real tie : {1 + half, 1 + 3 * half, 2 - half, 2 - 3 * half}) {
        magnitudes.push_back(std::ldexp(tie, exponent));
      }
    }
    magnitudes.push_back(std::ldexp(1.5L, exponent));
  }
  std::vector<Real> boundaries;
  for (const Real magnitude : magnitudes) {
    for (const Real nudge : {0.0L, 0x1p-23L, -0x1p-23L, 0x1p-52L, -0x1p-52L, 0x1p-63L, -0x1p-63L}) {
      boundaries.push_back(magnitude * (1 + nudge));
      boundaries.push_back(-boundaries.back());
    }
  }
  return boundaries;
}

TEST(Sweep, EveryCast) {
  Random random(7);
  const std::vector<Real> boundaries = CastBoundaries();
  for (const DType from : AllDTypes()) {
    std::vector<Tensor> sources = {RandomBits(random, {from, {4099}})};
    if (ElementSize(from) > 2) {
      sources.push_back(MakeTensor(from, {std::ssize(boundaries)}, boundaries));
    } else if (from != kBool) {
      const bool one_byte = ElementSize(from) == 1;
      sources.push_back(one_byte ? Counting(kUint8, {1 << 8}) : Counting(kUint16, {1 << 16}));
      sources.back().spec.dtype = from;  // Now it holds every code.
    }
    for (const DType to : AllDTypes()) {
      if (IsComplex(from) && !IsComplex(to)) continue;
      for (const Tensor& x : sources) {
        ASSERT_EQ(Fault(Cat("cast(", to, ")"), {x}), "");
        if (!IsFloat(from) || !IsInteger(to)) continue;
        ASSERT_EQ(Fault(Cat("cast(", to, ", round=nearest)"), {x}), "");
      }
    }
  }
}

}  // namespace
}  // namespace reaxis::testing
