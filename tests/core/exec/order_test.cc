// Sorts, quantiles and running sums, by each of the methods that the length of a group and the
// memory limit lead to.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <string>
#include <vector>

#include "core/base/text.h"
#include "core/ops/chain_text.h"
#include "tests/core/exec/engine_checks.h"
#include "tests/support/checked_run.h"
#include "tests/support/random.h"
#include "tests/support/reference.h"

namespace reaxis::testing {
namespace {

using ::testing::HasSubstr;
using enum DType;

constexpr const char* kChains[] = {
    "sort()",
    "sort(descending=true)",
    "argsort()",
    "argsort(descending=true)",
    "topk(3)",
    "topk(x.shape[-1] // 2, largest=false)",
    "reduce(median, axes=[-1], skip_nan=true)",
    "reduce(quantile, axes=[-1], q=[0, 0.01, 0.5, 0.998, 1])",
};

// Any bits at all, or a few values again and again, among them both zeros and the extremes.
Tensor Awkward(Random& random, const TensorSpec& spec) {
  if (random.OneIn(2)) return RandomBits(random, spec);
  NewTensor tensor(spec);
  for (Index i = 0; i < ElementCount(spec.shape); ++i) {
    const Real small = random.Between(-3, 300);
    tensor.Set(i, random.Pick<Real>({0.0L, -0.0L, kInf, -kInf, small, small, small, small}));
  }
  return tensor.tensor();
}

// What is wrong with a run under this limit, by the reference.
std::string FaultWithin(Index limit, const Route& route, const std::string& chain,
                        const std::vector<Tensor>& inputs) {
  const auto outputs = CheckedRun(SharedEngine(3, limit), chain, inputs, route);
  if (!outputs.ok()) return outputs.status().ToString();
  const std::vector<Expected> expected = Reference(ParseChain(chain).value(), inputs);
  for (std::size_t i = 0; i < expected.size(); ++i) {
    const std::string mismatch = Mismatch((*outputs)[i], expected[i]);
    if (!mismatch.empty()) return Cat(chain, " of ", inputs[0].spec, " ", route, ": ", mismatch);
  }
  return "";
}

TEST(Order, KnownAnswers) {
  const Tensor x = MakeTensor(kFloat32, {6}, {2, kNan, -kInf, 2, 0, 7});
  EXPECT_EQ(Fault("sort()", {x}, x.spec, {-kInf, 0, 2, 2, 7, kNan}), "");
  EXPECT_EQ(Fault("argsort(descending=true)", {x}, {kInt64, {6}}, {1, 5, 0, 3, 4, 2}), "");
  EXPECT_EQ(Fault("v, i = topk(3); @i", {x}, {kInt64, {3}}, {1, 5, 0}), "");
  EXPECT_EQ(Fault("reduce(median)", {x}, {kFloat32, {}}, {kNan}), "");
  EXPECT_EQ(Fault("reduce(quantile, q=[0, 0.1, 0.375, 0.875], skip_nan=true)", {x}, {kFloat32, {4}},
                  {-kInf, -kInf, 1, 4.5}),
            "");
  EXPECT_EQ(Fault("reduce(median)", {MakeTensor(kInt8, {2}, {-128, 127})}, {kFloat64, {}}, {-0.5}),
            "");
  const Tensor huge = MakeTensor(kFloat64, {2, 2}, {0x1p1023L, 0x1.8p1023L, -0x1p1023L, 0x1p1023L});
  EXPECT_EQ(Fault("reduce(median, axes=[1])", {huge}, {kFloat64, {2}}, {0x1.4p1023L, 0}), "");
  EXPECT_EQ(Fault("slice(1) | reduce(quantile, q=0.25)", {huge}, {kFloat64, {}}, {-0x1p1022L}), "");
  EXPECT_EQ(Fault("cumsum()", {MakeTensor(kInt8, {3}, {127})}, {kInt64, {3}}, {127, 254, 381}), "");
  EXPECT_EQ(Fault("cumsum()", {MakeTensor(kFloat64, {3}, {1e20L, 1, -1e20L})}, {kFloat64, {3}},
                  {1e20L, 1e20L, 1}),
            "");
  const Tensor zero = MakeTensor(kFloat32, {2}, {-0.0L});
  EXPECT_EQ(Mismatch(Apply("cumsum()", {zero}), Expected::Bits(zero)), "");
}

TEST(Order, EmptyAxes) {
  const Tensor x = MakeTensor(kInt16, {2, 0}, {});
  EXPECT_EQ(Fault("reduce(quantile, axes=[1], q=[0.5])", {x}, {kFloat64, {1, 2}}, {kNan}), "");
  for (const char* chain : {"sort()", "argsort(axis=0)", "topk(0)", "topk(1, axis=0)",
                            "cumsum(axis=1)", "reduce(median, axes=[0])"}) {
    EXPECT_EQ(Fault(chain, {x}), "");
  }
}

TEST(Order, MistakesAreNamed) {
  const Tensor x = Counting(kFloat32, {2, 3});
  for (const auto& [chain, message] : std::vector<std::pair<std::string, std::string>>{
           {"topk(4)", "k is 4; for axis 1 of shape [2,3] it must be from 0 to 3"},
           {"topk(-1)", "k is -1"},
           {"cumsum()", "give an axis"},
           {"cast(complex64) | sort()", "has no order"},
           {"cast(complex64) | reduce(median)", "has no order"},
           {"reduce(quantile)", "needs q"},
           {"reduce(quantile, q=[0.5, 50])", "q is 50; it must be from 0 to 1"},
           {"reduce(quantile, q=nan)", "it must be from 0 to 1"},
           {"reduce(median, q=0.5)", "q applies only to quantile"},
           {"reduce([median, median])", "median is repeated"}}) {
    EXPECT_THAT(Refusal(chain, {x}), HasSubstr(message)) << chain;
  }
}

TEST(Order, EveryShortLength) {
  Random random(1);
  for (Index length = 1; length <= 140; ++length) {
    EXPECT_EQ(Fault("sort()", {RandomBits(random, {kInt32, {19, length}})}), "");
  }
}

TEST(Order, EveryDTypeByEveryMethod) {
  Random random(2);
  for (const DType dtype : RealDTypes()) {
    for (const Shape& shape : {Shape{70, 5}, {1, 40}, {11, 400}, {2, 4097}}) {
      const Tensor x = Awkward(random, {dtype, shape});
      for (const char* chain : kChains) EXPECT_EQ(Fault(chain, {x}), "");
    }
  }
}

TEST(Order, GroupsFarLargerThanTheLimit) {
  Random random(3);
  for (const DType dtype : {kBool, kInt8, kBfloat16, kFloat32, kUint64, kFloat64}) {
    std::vector<std::string> chains(std::begin(kChains), std::end(kChains));
    chains.insert(chains.end(), {"cumsum(axis=1)", "reduce(median, mask=@m, skip_nan=true)"});
    for (const std::string& chain : chains) {
      const Shape shape = {random.Between(1, 2), random.Between(9'000, 14'000)};
      // Sums of any bits at all would overflow.
      Tensor x = chain.starts_with("cumsum") ? RandomValues(random, {dtype, shape})
                                             : Awkward(random, {dtype, shape});
      if (random.OneIn(4)) x = Apply(random.Pick({"sort()", "sort(descending=true)"}), {x});
      const Route route{{{random.Pick(kAllAccesses), random.OneIn(4), random.OneIn(4)}},
                        random.Pick(kAllAccesses)};
      EXPECT_EQ(FaultWithin(random.Pick({1, 4096, 40'000}), route, chain,
                            {x, RandomBits(random, {kBool, shape}, "m")}),
                "");
    }
  }
}

TEST(Order, LongGroupsOnSeveralThreads) {
  Random random(4);
  const Tensor x = RandomUniform(random, {kFloat32, {300'001}}, -1, 1);
  for (const Index limit : {0, 2 << 20}) {
    for (const char* chain : {"argsort()", "topk(10)", "reduce(quantile, q=[0.01, 0.998])"}) {
      EXPECT_EQ(FaultWithin(limit, {}, chain, {x}), "");
    }
  }
}

TEST(Order, PlansStayWithinTheLimit) {
  constexpr Index kLimit = 16 << 20;
  for (const Shape& shape : {Shape{2, 1 << 29}, {1 << 15, 1 << 15}, {1 << 28, 4}}) {
    const std::vector<Input> inputs = {GeneratedInput({kFloat32, shape}, nullptr)};
    for (const char* layout : {"", "permute() | "}) {
      for (const char* step :
           {"sort()", "argsort()", "topk(1)", "reduce(median, axes=[1])", "cumsum(axis=1)"}) {
        const auto description =
            SharedEngine(2, kLimit).Describe(Cat(layout, step), inputs, Access::kSequential);
        ASSERT_TRUE(description.ok()) << description.status();
        EXPECT_LE(description->memory_bytes, kLimit) << description->plan;
        EXPECT_GT(description->work, ElementCount(shape)) << description->plan;
      }
    }
  }
}

TEST(Order, WhatComesBeforeAndAfterJoinsThePass) {
  const Tensor x = Counting(kFloat32, {300, 384});
  for (const char* chain :
       {"normalize(axes=[1]) | topk(5)", "sort(axis=0) | cast(float16)",
        "cast(int16) | sort() | cast(float32)", "cast(int16) | cumsum(axis=0)"}) {
    const Description description = Explain(chain, {x});
    EXPECT_EQ(description.passes, 1) << description.plan;
  }
}

TEST(Order, RunningSumsDoNotDrift) {
  constexpr Index kCount = 1 << 20;
  for (const DType dtype : {kFloat32, kFloat64}) {
    const Tensor x = MakeTensor(dtype, {kCount}, {0.1L});
    const Tensor sums = Apply("cumsum()", {x});
    for (Index i = 0; i < kCount; i += 997) {
      ASSERT_LE(UlpError(dtype, Numbers(sums)[i], Numbers(x)[0] * (i + 1)), 1) << i;
    }
  }
}

}  // namespace
}  // namespace reaxis::testing
