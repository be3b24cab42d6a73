// What a chain is said to cost: steps fuse, streams keep a window, and limits hold.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "core/base/text.h"
#include "core/plan/boxes/footprint.h"
#include "tests/core/exec/engine_checks.h"
#include "tests/support/random.h"

namespace reaxis::testing {
namespace {

using ::testing::HasSubstr;
using enum DType;

constexpr Index kMiB = 1 << 20;
constexpr Index kLimit = 256 * kMiB;

Tensor Image() { return Counting(kUint8, {40, 60, 3}); }

// For uploads, which need no data to be described, and a download.
Description ExplainStreams(const char* chain, const std::vector<Input>& inputs) {
  const auto description = SharedEngine(2, kLimit).Describe(chain, inputs, Access::kSequential);
  EXPECT_TRUE(description.ok()) << chain << ": " << description.status();
  return description.value_or(Description{});
}

TEST(Explain, ShowsEachShapeAndTheSimplifiedLoops) {
  const std::string plan = Explain("cast(float32) | permute(2,0,1)", {Image()}).plan;
  EXPECT_THAT(plan, ::testing::ContainsRegex(R"(cast\(float32\) +float32 \[40,60,3\])"));
  EXPECT_THAT(plan, ::testing::ContainsRegex(R"(permute\(2,0,1\) +float32 \[3,40,60\])"));
  EXPECT_THAT(plan, HasSubstr("loops [3,2400]"));
}

TEST(Explain, CountsWhatIsReadAndWritten) {
  const Description description = Explain("slice(:20) | cast(float32) | permute()", {Image()});
  EXPECT_EQ(description.work, 20 * 60 * 3);
  EXPECT_EQ(description.bytes_moved, 20 * 60 * 3 * (1 + 4));
}

TEST(Explain, StepsFuseIntoOnePassWithNoTemporary) {
  for (const char* chain : {
           "slice(..., ::-1) | cast(float32) | affine(mean=[1,2,3], std=4) | permute(2,0,1)",
           "rearrange('(h p) (w q) c -> (h w) (p q c)', p=4, q=4) | slice(15:)",
           "reshape(-1) | slice(1::7)",
           "reshape(60,120) | stack(@self, axis=-1) | cast(float16)",
           "repeat('h w c -> (h 2) (w 2) c') | cast(int16)",
           "permute() | slice(:, ::2) | cast(float32) | affine(scale=2) | reduce(var, axes=[1])",
           "concat(@self, axis=1) | reduce([max,argmax], axes=[1], keepdims=true)",
           "reduce(mean, '(h 2) (w 2) c -> h w c', dtype=float32)",
           "compare(euclidean, @self, axes=[1,2], all_pairs=true)",
       }) {
    const Description description = Explain(chain, {Image()});
    EXPECT_EQ(description.passes, 1) << description.plan;
    EXPECT_THAT(description.plan, HasSubstr("1 pass, no temporary"));
    EXPECT_EQ(Fault(chain, {Image()}), "");
  }
}

TEST(Explain, NormalizeReadsMemoryOnceOnAnyAxis) {
  Random random(3);
  for (const DType dtype : {kFloat16, kFloat32, kFloat64}) {
    const Tensor x = RandomUniform(random, {dtype, {70, 33, 130}}, -1, 1);
    for (const char* chain : {"normalize(axes=[0])", "normalize(axes=[1])", "normalize(axes=[2])",
                              "normalize(axes=[0,2])", "permute(2,0,1) | normalize(axes=[0])"}) {
      const Description description = Explain(chain, {x});
      EXPECT_THAT(description.plan, HasSubstr("1 pass, no temporary"));
      // The constant 1, for the reciprocals, is read too.
      EXPECT_LE(description.bytes_moved, 2 * DataBytes(x.spec) + 8) << description.plan;
      EXPECT_EQ(Fault(chain, {x}), "");
    }
  }
}

TEST(Explain, ALayerNormReadsMemoryOnceThoughItsWeightsAreCastFirst) {
  const Tensor x = Counting(kFloat16, {300, 64});
  Tensor weights = Counting(kFloat16, {64});
  weights.name = "w";
  const Description description = Explain(
      "map((x - mean(x, 1, keepdims=true)) / sqrt(var(x, 1, keepdims=true)) * @w)", {x, weights});
  EXPECT_LT(description.bytes_moved, 2 * DataBytes(x.spec) + 1024) << description.plan;
}

TEST(Explain, AChainThatMovesNoElementDoesNoWork) {
  for (const char* chain :
       {"", "reshape(-1)", "cast(uint8)", "slice(None, 3:7)", "reshape(-1) | slice(5:1000)",
        "permute(1,2,0) | permute(2,0,1)", "slice(::-1) | slice(::-1)", "slice(:0) | permute()",
        "permute() | reshape(3,-1) | reshape(3,60,40) | permute()"}) {
    const Description description = Explain(chain, {Image()});
    EXPECT_EQ(description.passes + description.work + description.bytes_moved, 0) << chain;
    EXPECT_THAT(description.plan, HasSubstr("no element moves"));
    EXPECT_THAT(description.plan, HasSubstr("no temporary"));
  }
}

TEST(Explain, AllPairsNeverBuildsTheBroadcastTensor) {
  const Input x{.spec = {kFloat32, {1000, 8, 16}}};
  for (const char* chain : {"compare(manhattan, @self, axes=[2,1], all_pairs=true)",
                            "repeat('a b c -> a b 2 c') | "
                            "compare(dot, @self, axes=[1,2,3], all_pairs=true)"}) {
    const Description description = ExplainStreams(chain, {x});
    EXPECT_LT(description.memory_bytes + description.spill_bytes, 32 * kMiB) << description.plan;
  }
}

TEST(Explain, AReductionOfAnUploadKeepsAWindowAndItsResult) {
  const Input x{.spec = {kInt16, {1 << 16, 512, 1024}}};
  for (const char* chain :
       {"reduce(sum)", "reduce([mean,std], axes=[0])", "reduce(max, axes=[1,2])",
        "slice(::2) | cast(float32) | reduce(argmax, axes=[0,2])"}) {
    const Description description = ExplainStreams(chain, {x});
    EXPECT_EQ(description.passes, 1) << description.plan;
    EXPECT_EQ(description.spill_bytes, 0) << description.plan;
    EXPECT_LE(description.memory_bytes, kLimit / 2) << description.plan;
  }
}

TEST(Explain, WhatDoesNotFitSpillsAndSaysHowMuch) {
  const TensorSpec cube{kUint16, {256, 256, 256, 256}};
  const std::vector<Input> inputs = {{.spec = cube}, {.name = "y", .spec = cube}};
  for (const char* chain : {"permute(2,3,0,1)", "compare(dot, @y, axes=[2,3])"}) {
    const Description description = ExplainStreams(chain, inputs);
    EXPECT_EQ(description.spill_bytes, DataBytes(cube)) << description.plan;
    EXPECT_LE(description.memory_bytes, kLimit) << description.plan;
    EXPECT_THAT(description.plan, HasSubstr("spill 8 GiB"));
  }
}

TEST(Explain, AJobPastTheSpillLimitIsRefused) {
  Engine engine({.threads = 1, .memory_limit = kMiB, .spill_limit = 4 * kMiB});
  const Input x{.spec = {kUint8, {4096, 4096}}};
  const absl::Status status = engine.Describe("permute()", {&x, 1}, Access::kSequential).status();
  EXPECT_EQ(status.code(), absl::StatusCode::kResourceExhausted);
  EXPECT_THAT(status.ToString(), HasSubstr("above the spill limit of 4 MiB"));
}

// As when an upload of few, long channels is spilled in slabs of less than a channel.
TEST(Plan, ChannelsInSeveralPiecesEachAreStillTransposedTogether) {
  View view{DType::kInt16, {2000, 4}};
  for (Index channel = 0; channel < 4; ++channel) {
    for (const Index start : {0, 1000}) {
      view.pieces.push_back({{{start, channel}, {1000, 1}}, {{0, DType::kInt16, 0, {2, 0}}}});
    }
  }
  EXPECT_EQ(InterleavingOrder(view), (Indices{1, 0}));
}

}  // namespace
}  // namespace reaxis::testing
