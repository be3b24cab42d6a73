// The bounds of docs/accuracy.md.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <span>
#include <string>
#include <vector>

#include "core/base/text.h"
#include "core/kernels/targets.h"
#include "core/ops/chain_text.h"
#include "tests/core/exec/engine_checks.h"
#include "tests/support/random.h"
#include "tests/support/reference.h"

namespace reaxis::testing {
namespace {

using enum DType;

// The reference's answer, rounded once.
Tensor Exact(const std::string& chain, const std::vector<Tensor>& inputs) {
  return Reference(*ParseChain(chain), inputs)[0].tensor;
}

double WorstUlps(const Tensor& actual, const Tensor& exact, Real multiple = 1) {
  const Numbers got(actual);
  const Numbers wanted(exact);
  double worst = 0;
  for (Index i = 0; i < got.size(); ++i) {
    worst = std::max(worst, UlpError(actual.spec.dtype, got[i], multiple * wanted[i]));
  }
  return worst;
}

// The most ULPs by which any SIMD target misses the reference.
double WorstUlps(const std::string& chain, const std::vector<Tensor>& inputs) {
  const Tensor exact = Exact(chain, inputs);
  const std::vector<std::string> targets = SupportedTargets();
  double worst = 0;
  for (const std::string& target : targets) {
    UseTarget(target);
    worst = std::max(worst, WorstUlps(Apply(chain, inputs), exact));
  }
  UseTarget(targets[0]);
  return worst;
}

// Each value is `base` or the next one of the dtype.
Tensor LastBitApart(Random& random, const TensorSpec& spec, double base) {
  const Real low = RoundTo(spec.dtype, base);
  const Real step = 1 / UlpError(spec.dtype, low + 1, low);
  return RandomUniform(random, spec, static_cast<double>(low), static_cast<double>(low + step));
}

// Rises from 0 to 3, so that rounding errors lean one way.
Tensor Ramp(const TensorSpec& spec) {
  NewTensor ramp(spec);
  const Index count = ElementCount(spec.shape);
  for (Index i = 0; i < count; ++i) ramp.Set(i, 3.0L * i / count);
  return ramp.tensor();
}

// `period`, again and again along axis 0.
Input Periodic(const Tensor& period, Index copies) {
  TensorSpec spec = period.spec;
  spec.shape[0] *= copies;
  return GeneratedInput(spec, [data = period.data](Index offset, std::span<std::byte> into) {
    for (std::size_t start = offset % data.bytes.size(); !into.empty(); start = 0) {
      const std::size_t count = std::min(into.size(), data.bytes.size() - start);
      std::memcpy(into.data(), &data.bytes[start], count);
      into = into.subspan(count);
    }
  });
}

TEST(Accuracy, AHundredMillionFloat32AreWithinOneUlpOnAnyAxis) {
  // Copies of a tensor have its mean and variance, so the reference needs to see only one.
  const Index copies = Rounds(100) * Rounds(100) / 10;
  const std::pair<Shape, Indices> layouts[] = {
      {{100'000}, {0}}, {{100'000, 2}, {0}}, {{5000, 20}, {0}}, {{400, 2, 125}, {0, 2}}};
  Random random(1);
  for (const auto& [shape, axes] : layouts) {
    for (const Tensor& period : {RandomUniform(random, {kFloat32, shape}, 0, 1000),
                                 LastBitApart(random, {kFloat32, shape}, 300.1)}) {
      const Input x = Periodic(period, copies);
      const auto outputs = SharedEngine().Apply(Cat("reduce([sum,mean,var], ", axes, ")"), {&x, 1});
      ASSERT_TRUE(outputs.ok()) << outputs.status();
      for (const Tensor& output : *outputs) {
        const Tensor exact =
            Exact(Cat("reduce(", output.name, ", ", axes, ", dtype=f64)"), {period});
        EXPECT_LE(WorstUlps(output, exact, output.name == "sum" ? copies : 1), 1)
            << Cat(output.name, " of ", x.spec);
      }
    }
  }
}

TEST(Accuracy, TheMeanOfOnesOverALongOuterAxisIsOne) {
  const Input x = Periodic(MakeTensor(kFloat32, {40'000, 2}, {1}), Rounds(1000));
  const auto outputs = SharedEngine().Apply("reduce(mean, axes=[0])", {&x, 1});
  ASSERT_TRUE(outputs.ok()) << outputs.status();
  EXPECT_EQ(ValuesOf((*outputs)[0]), std::vector<Real>({1, 1}));
}

// Axis 1 is folded: inner, outer beside few groups, outer beside many, and short.
const Shape kLayouts[] = {{1, 100'000, 1}, {1, 40'000, 3}, {1, 6000, 17}, {500, 30, 1}};

struct Bound {
  const char* chain;
  double float64_ulps;
};

constexpr Bound kBounds[] = {
    {"reduce(sum, 1)", 1},
    {"reduce(mean, 1)", 1},
    {"reduce(l1, 1)", 1},
    {"reduce(l2, 1)", 2},
    {"reduce(var, 1)", 8},
    {"reduce(std, 1)", 8},
    {"reduce(logsumexp, 1)", 8},
    {"normalize(1)", 8},
    {"compare(dot, @y, 1)", 2},
    {"compare(manhattan, @y, 1)", 2},
    {"compare(euclidean, @y, 1)", 2},
    {"compare(cosine_similarity, @y, 1)", 8},
};

TEST(Accuracy, EachOpKeepsItsBoundOnEveryAxis) {
  Random random(2);
  for (const DType dtype : {kBfloat16, kFloat32, kFloat64}) {
    for (const Shape& shape : kLayouts) {
      const std::vector<Tensor> inputs = {RandomUniform(random, {dtype, shape}, 0, 3),
                                          RandomUniform(random, {dtype, shape}, 0, 3, "y")};
      for (const auto& [chain, float64_ulps] : kBounds) {
        EXPECT_LE(WorstUlps(chain, inputs), dtype == kFloat64 ? float64_ulps : 1)
            << Cat(chain, " of ", inputs[0].spec);
      }
    }
  }
}

TEST(Accuracy, AllPairsKeepsItsBound) {
  Random random(3);
  for (const DType dtype : {kFloat32, kFloat64}) {
    const std::vector<Tensor> inputs = {RandomUniform(random, {dtype, {5, 20'000}}, 0, 3),
                                        RandomUniform(random, {dtype, {9, 20'000}}, 0, 3, "y")};
    for (const char* op : {"dot", "manhattan", "euclidean", "cosine_similarity"}) {
      EXPECT_LE(WorstUlps(Cat("compare(", op, ", @y, 1, all_pairs=true)"), inputs),
                dtype == kFloat64 ? 8 : 1)
          << Cat(op, " of ", dtype);
    }
  }
}

TEST(Accuracy, NearVectorsKeepTheirDistance) {
  Random random(4);
  const TensorSpec spec{kFloat32, {16, 300}};
  EXPECT_LE(
      WorstUlps("compare(euclidean, @self, 1, all_pairs=true)", {LastBitApart(random, spec, 1e6)}),
      1);
}

TEST(Accuracy, VarianceDoesNotCancel) {
  Random random(5);
  for (const DType dtype : {kFloat32, kFloat64}) {
    for (const Shape& shape : kLayouts) {
      const TensorSpec spec{dtype, shape};
      // A first element far from the rest is the worst case for a variance that is shifted by it.
      std::vector<Real> outlier_first = ValuesOf(RandomUniform(random, spec, 0, 1));
      outlier_first[0] = 1e9;
      for (const Tensor& x : {LastBitApart(random, spec, 300.1), MakeTensor(dtype, shape, {0.1L}),
                              RandomUniform(random, spec, 1e6, 1e6 + 1), Ramp(spec),
                              MakeTensor(dtype, shape, outlier_first)}) {
        EXPECT_LE(WorstUlps("reduce(var, 1)", {x}), dtype == kFloat64 ? 8 : 1)
            << Cat(spec, " from ", static_cast<double>(Numbers(x)[0]));
      }
    }
  }
}

TEST(Accuracy, LogsumexpOfRisingValuesKeepsItsBound) {
  for (const Shape& shape : kLayouts) {
    const Tensor x = Ramp({kFloat64, shape});
    EXPECT_NEAR(Apply("reduce(logsumexp, 1)", {x}).values<double>()[0],
                Exact("reduce(logsumexp, 1)", {x}).values<double>()[0], 1e-12);
  }
}

double PairwiseSum(std::span<const double> values) {
  const std::size_t half = values.size() / 2;
  return half == 0 ? values[0]
                   : PairwiseSum(values.first(half)) + PairwiseSum(values.subspan(half));
}

TEST(Accuracy, Float64IsNoWorseThanPairwiseSummation) {
  Random random(6);
  for (const Index columns : {1, 3, 20}) {
    const TensorSpec spec{kFloat64, {300'000 / columns, columns}};
    for (const Tensor& x :
         {MakeTensor(kFloat64, spec.shape, {0.1L}), RandomUniform(random, spec, 0, 1),
          RandomUniform(random, spec, -1, 1)}) {
      const Tensor exact = Exact("reduce(sum, 0)", {x});
      const Tensor rows = Exact("permute()", {x});
      NewTensor pairwise(exact.spec);
      for (Index i = 0; i < columns; ++i) {
        pairwise.Set(i,
                     PairwiseSum(rows.values<double>().subspan(i * spec.shape[0], spec.shape[0])));
      }
      EXPECT_LE(WorstUlps("reduce(sum, 0)", {x}), WorstUlps(pairwise.tensor(), exact)) << Cat(spec);
    }
  }
}

TEST(Accuracy, SquaresNeitherOverflowNorVanish) {
  Random random(7);
  for (const auto& [dtype, size] : {std::pair(kFloat32, 1e30), std::pair(kFloat32, 1e-30),
                                    std::pair(kFloat64, 1e200), std::pair(kFloat64, 1e-200)}) {
    for (const Shape& shape : {Shape{9, 3}, Shape{9, 5000}}) {
      const std::vector<Tensor> inputs = {RandomUniform(random, {dtype, shape}, 0, size),
                                          RandomUniform(random, {dtype, shape}, 0, size, "y")};
      for (const char* chain :
           {"reduce(l2, 1)", "normalize(1)", "compare(euclidean, @y, 1)",
            "compare(cosine_similarity, @y, 1)", "compare(euclidean, @y, 1, all_pairs=true)",
            "compare(cosine_similarity, @y, 1, all_pairs=true)"}) {
        EXPECT_LE(WorstUlps(chain, inputs), dtype == kFloat64 ? 8 : 1)
            << Cat(chain, " of ", inputs[0].spec, " near ", size);
      }
    }
  }
}

}  // namespace
}  // namespace reaxis::testing
