// The fast products of all pairs, and all pairs followed by topk.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <string>
#include <vector>

#include "core/base/text.h"
#include "core/kernels/targets.h"
#include "tests/core/exec/engine_checks.h"
#include "tests/support/checked_run.h"
#include "tests/support/random.h"

namespace reaxis::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;
using enum DType;

constexpr Index kMebibyte = 1 << 20;
constexpr char kJoined[] = "scores are kept";

std::string AllPairs(std::string_view op) {
  return Cat("compare(", op, ", @y, axes=[-1], all_pairs=true, accumulate=float32)");
}

Tensor Draw(Random& random, DType dtype, Shape shape, std::string name = "") {
  const TensorSpec spec{dtype, std::move(shape)};
  return IsFloat(dtype) ? RandomValues(random, spec, name) : RandomBits(random, spec, name);
}

// Both loops of each kernel, with vectors, queries and a corpus that end beside every edge.
TEST(Products, AgreeWithTheReference) {
  Random random(1);
  const std::pair<const char*, DType> kinds[] = {
      {"dot", kFloat32},       {"dot", kBfloat16},      {"dot", kInt8},          {"dot", kUint8},
      {"bit_hamming", kUint8}, {"bit_hamming", kInt16}, {"bit_hamming", kUint64}};
  for (const auto& [op, dtype] : kinds) {
    for (const Index length : {2, 3, 8, 16, 31, 32, 33, 48, 64, 67, 127, 256, 301}) {
      for (const Index queries : {1, 3, 5, 17, 35}) {
        const Shape corpus = {random.Between(1, 50), length};
        ASSERT_EQ(Fault(AllPairs(op),
                        {Draw(random, dtype, {queries, length}), Draw(random, dtype, corpus, "y")}),
                  "");
      }
    }
    ASSERT_EQ(
        Fault(AllPairs(op), {Draw(random, dtype, {2, 150, 5}), Draw(random, dtype, {270, 5}, "y")}),
        "");
  }
}

// The longest vectors that a product takes, and the shortest that it leaves to the folds.
TEST(Products, IntegersAreExactAtTheirExtremes) {
  for (const Index queries : {1, 20}) {
    const auto fault = [&](const char* op, DType dtype, Index length, Real x, Real y, Real each) {
      const DType result = dtype == kUint8 && op[0] == 'd' ? kUint64 : kInt64;
      return Fault(
          AllPairs(op),
          {MakeTensor(dtype, {queries, length}, {x}), MakeTensor(dtype, {21, length}, {y}, "y")},
          {result, {queries, 21}}, {each * length});
    };
    for (const Index length : {8192, 8193}) {
      EXPECT_EQ(fault("dot", kInt8, length, -128, -128, 16384), "");
      EXPECT_EQ(fault("dot", kInt8, length, -128, 127, -16256), "");
      EXPECT_EQ(fault("dot", kUint8, length, 255, 255, 65025), "");
      EXPECT_EQ(fault("bit_hamming", kInt16, length, -1, 0, 16), "");
    }
  }
}

TEST(Products, OnlyAccumulateGivesUpAccuracy) {
  const std::vector inputs = {MakeTensor(kFloat32, {1, 3}, {1 << 24, 1, -(1 << 24)}),
                              MakeTensor(kFloat32, {1, 3}, {1}, "y")};
  EXPECT_THAT(ValuesOf(Apply(AllPairs("dot"), inputs)), ElementsAre(0));
  EXPECT_THAT(Explain(AllPairs("dot"), inputs).plan, HasSubstr("summed in float32"));
  for (const char* options : {"all_pairs=true", "all_pairs=true, accumulate=float64"}) {
    EXPECT_THAT(ValuesOf(Apply(Cat("compare(dot, @y, [1], ", options, ")"), inputs)),
                ElementsAre(1));
  }
  EXPECT_THAT(Refusal("compare(dot, @y, accumulate=float16)", inputs),
              HasSubstr("accumulate is float32 or float64, not float16"));
}

TEST(BitHamming, CountsInTheWidthThatHoldsBoth) {
  const auto fault = [](DType x_dtype, Real x, DType y_dtype, Real y, Real each) {
    const std::vector inputs = {MakeTensor(x_dtype, {2, 5}, {x}),
                                MakeTensor(y_dtype, {2, 5}, {y}, "y")};
    return Fault("compare(bit_hamming, @y, [1])", inputs, {kInt64, {2}}, {5 * each}) +
           Fault(AllPairs("bit_hamming"), inputs, {kInt64, {2, 2}}, {5 * each});
  };
  EXPECT_EQ(fault(kUint8, 0b1011, kUint8, 0b0110, 3), "");
  EXPECT_EQ(fault(kInt64, -1, kInt64, 1, 63), "");
  EXPECT_EQ(fault(kInt8, -1, kUint8, 255, 8), "");
  EXPECT_EQ(fault(kBool, 1, kBool, 0, 1), "");
  const std::vector empty = {Counting(kUint8, {2, 0}), Counting(kUint8, {3, 0}, 0, "y")};
  EXPECT_EQ(Fault(AllPairs("bit_hamming"), empty, {kInt64, {2, 3}}, {0}), "");
}

TEST(BitHamming, RefusesWhatHasNoCommonBits) {
  const auto refusal = [](DType x, DType y) {
    return Refusal("compare(bit_hamming, @y)", {Counting(x, {2}), Counting(y, {2}, 0, "y")});
  };
  EXPECT_THAT(refusal(kUint8, kFloat32), HasSubstr("takes integers, not float32"));
  EXPECT_THAT(refusal(kUint64, kInt8), HasSubstr("no integer dtype holds both uint64 and"));
}

// Runs `scores | topk` by random routes, and holds it to the bits of the two run one by one.
void CheckSearch(Random& random, const std::string& scores, const std::string& topk,
                 const std::vector<Tensor>& inputs) {
  const std::string chain = Cat(scores, " | ", topk);
  const auto stored = CheckedRun(SharedEngine(1), scores, inputs);
  ASSERT_TRUE(stored.ok()) << stored.status();
  const auto expected = CheckedRun(SharedEngine(1), topk, *stored);
  ASSERT_TRUE(expected.ok()) << expected.status();
  // The least limit leaves room for a few pairs, so it is kept for cases that have few.
  const Index least = ElementCount((*stored)[0].spec.shape) < 1000 ? 1 << 10 : 32 << 10;
  for (const int threads : {1, 2, 7}) {
    const Index limit = threads == 2 ? 0 : least * random.Pick({1, 4, 16});
    Route route{.sink = random.Pick(kAllAccesses)};
    while (route.inputs.size() < inputs.size()) {
      route.inputs.push_back({random.Pick(kAllAccesses), random.OneIn(6), random.OneIn(6)});
    }
    SCOPED_TRACE(Cat(chain, " of ", inputs[0].spec, " and ", inputs[1].spec, " with ",
                     CurrentTarget(), ", ", threads, " threads, a limit of ", limit, ", ", route));
    for (const auto& [text, right] : {std::pair(chain, *expected), std::pair(scores, *stored)}) {
      const auto found = CheckedRun(SharedEngine(threads, limit), text, inputs, route);
      ASSERT_TRUE(found.ok()) << found.status();
      for (std::size_t i = 0; i < right.size(); ++i) {
        ASSERT_EQ(Mismatch((*found)[i], Expected::Bits(right[i])), "");
      }
    }
  }
}

TEST(Search, GivesTheBitsOfItsSteps) {
  const std::vector<std::string> targets = SupportedTargets();
  const std::pair<const char*, DType> kinds[] = {{"dot", kFloat32},
                                                 {"dot", kFloat32},
                                                 {"dot", kFloat16},
                                                 {"dot", kInt8},
                                                 {"dot", kUint8},
                                                 {"dot", kInt64},
                                                 {"dot", kUint64},
                                                 {"bit_hamming", kUint8},
                                                 {"cosine_similarity", kFloat32},
                                                 {"cosine_distance", kFloat64},
                                                 {"euclidean", kInt16},
                                                 {"hamming", kBool}};
  for (Index number = 0; number < Rounds(150) && !HasFailure(); ++number) {
    Random random(number);
    UseTarget(random.Pick(targets));
    const auto [op, dtype] = random.Pick(kinds);
    const Index length = random.Pick({2, 5, 32, 70});
    Shape x = random.Pick<Shape>({{1}, {3}, {32}, {2, 19}, {300}});
    Shape y = {x[0] == 300 ? random.Between(2, 280) : random.Between(2, 1500)};
    const bool ranks_x = x.size() == 1 && x[0] > 1 && random.OneIn(3);
    const Index candidates = ranks_x ? x[0] : y[0];
    const Index keep = std::min(random.Pick<Index>({1, 3, 10, 100}), candidates - 1);
    x.push_back(length);
    y.push_back(length);
    const std::vector inputs = {Draw(random, dtype, x), Draw(random, dtype, y, "y")};
    const std::string scores =
        Cat(AllPairs(op),
            random.Pick({"", "", "", " | cast(int16)", " | cast(float32) | affine(scale=-0.5)"}));
    const std::string topk = Cat("topk(", keep, ", axis=", ranks_x ? 0 : -1,
                                 ", largest=", random.OneIn(2) ? "true" : "false", ")");
    EXPECT_THAT(Explain(Cat(scores, " | ", topk), inputs).plan, HasSubstr(kJoined));
    CheckSearch(random, scores, topk, inputs);
  }
  UseTarget(targets[0]);
}

TEST(Search, TakesViewsOnEitherSideOfTheScores) {
  Random random(2);
  const std::vector inputs = {Draw(random, kFloat32, {9, 40}),
                              Draw(random, kFloat32, {700, 40}, "y")};
  const std::string dot = AllPairs("dot");
  for (const std::string& scores :
       {Cat("y2 = @y | slice(::-1, :32); slice(:, :32) | compare(dot, @y2, [1], all_pairs=true, "
            "accumulate=float32)"),
        Cat("concat(@input) | ", dot), Cat(dot, " | permute() | permute()"),
        Cat(dot, " | slice(:, ::-1)"), Cat(dot, " | slice(:, 1:)"),
        Cat("s = @y | reduce(l2, axes=[1]); ", dot, " | map(where(@s > 3, x / @s, -1))"),
        Cat(dot, " | reshape([-1])"), Cat(dot, " | reshape([9,7,100])"),
        Cat("@y | ", dot, " | permute()"), Cat(dot, " | concat(@self, axis=1)"),
        Cat(dot, " | affine(scale=[1,-2,3,-4,5,0,7,8,9], axis=0)"),
        Cat("y2 = @y | concat(@y) | cast(float16); compare(dot, @y2, [1], all_pairs=true, "
            "accumulate=float32)")}) {
    CheckSearch(random, scores, "topk(4)", inputs);
  }
}

TEST(Search, RanksNanHighestAndTiesByIndex) {
  const std::vector inputs = {MakeTensor(kFloat32, {2}, {1, 0}),
                              MakeTensor(kFloat32, {400, 2}, {3, 0, kNan, 0, -kInf, 0, 3, 0}, "y")};
  const auto indices = [&](const char* options) {
    return ValuesOf(Apply(Cat("v, i = ", AllPairs("dot"), " | topk(", options, "); @i"), inputs));
  };
  EXPECT_THAT(indices("3"), ElementsAre(1, 5, 9));
  EXPECT_THAT(indices("3, largest=false"), ElementsAre(2, 6, 10));
  EXPECT_EQ(indices("102").back(), 3);
  EXPECT_EQ(indices("301, largest=false").back(), 1);
}

TEST(Search, KeepsScoresThatSomethingElseReads) {
  const std::vector inputs = {Counting(kInt8, {2, 4}), Counting(kInt8, {9, 4}, 0, "y")};
  const std::string chain = Cat("s = ", AllPairs("dot"), "; v, i = @s | topk(2); @s, @v, @i");
  EXPECT_THAT(Explain(chain, inputs).plan, Not(HasSubstr(kJoined)));
  EXPECT_EQ(Fault(chain, inputs), "");
}

TEST(Search, ReadsAnUploadedCorpusOnceAndStoresNothingOfIt) {
  const auto describe = [](const char* op, Index queries) {
    const std::vector<Input> inputs = {{.spec = {kFloat32, {queries, 256}}},
                                       {.name = "y", .spec = {kFloat32, {20'000'000, 256}}}};
    return SharedEngine(2, 64 * kMebibyte)
        .Describe(Cat(AllPairs(op), " | topk(10)"), inputs, Access::kSequential)
        .value();
  };
  for (const char* op : {"dot", "cosine_similarity"}) {
    for (const Index queries : {1, 32, 5000}) {
      const Description description = describe(op, queries);
      EXPECT_EQ(description.passes, 1) << description.plan;
      EXPECT_EQ(description.spill_bytes, 0) << description.plan;
      EXPECT_LE(description.memory_bytes, 32 * kMebibyte) << description.plan;
      EXPECT_GE(description.work, queries * 20'000'000 * 64);
    }
  }
}

}  // namespace
}  // namespace reaxis::testing
