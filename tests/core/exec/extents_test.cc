// Zero and huge extents, and the highest rank: a quick, clear answer and no overflow.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_join.h"
#include "core/base/status.h"
#include "core/exec/executor.h"
#include "core/ops/chain_text.h"
#include "tests/core/exec/engine_checks.h"
#include "tests/support/checked_run.h"
#include "tests/support/random.h"

namespace reaxis::testing {
namespace {

using ::testing::HasSubstr;
using enum DType;

constexpr Index kHuge = Index{1} << 60;

Tensor Empty(Shape shape) { return {.spec = {kUint8, std::move(shape)}}; }

TEST(Extents, AHugeEmptyTensorTakesNoTime) {
  const Tensor x = Empty({kHuge, 0});
  const std::pair<const char*, Shape> chains[] = {
      {"permute(1,0)", {0, kHuge}},
      {"slice(::-2) | cast(float32) | affine(scale=2) | normalize(axes=[0])", {kHuge / 2, 0}},
      {"stack(@self, axis=1) | reshape(-1)", {0}},
      {"reduce(max, axes=[0])", {0}},
      {"reduce(sum)", {}},
  };
  for (const auto& [chain, shape] : chains) {
    for (const Access access : kAllAccesses) {
      const auto outputs = CheckedRun(SharedEngine(), chain, {&x, 1}, {{{access}}, access});
      ASSERT_TRUE(outputs.ok()) << chain << ": " << outputs.status();
      EXPECT_EQ((*outputs)[0].spec.shape, shape) << chain;
    }
  }
}

TEST(Extents, AShapeThatOverflowsIsRefusedThoughItIsEmpty) {
  const Input x = Input::FromBytes({kUint8, {0, 4 * kHuge, 4 * kHuge}}, {});
  const absl::Status status = SharedEngine().Apply("permute()", {&x, 1}).status();
  EXPECT_EQ(status.code(), absl::StatusCode::kInvalidArgument);
  EXPECT_THAT(status.ToString(), HasSubstr("overflows"));
  for (const char* chain : {"cast(complex128)", "reduce(sum, axes=[1])",
                            "cast(f16) | normalize(axes=[1])", "repeat('a b -> a b 8')"}) {
    EXPECT_THAT(Refusal(chain, {Empty({kHuge, 0})}), HasSubstr("overflows")) << chain;
  }
  EXPECT_THAT(Refusal("concat(@self)", {Empty({4 * kHuge, 0})}), HasSubstr("overflows"));
}

TEST(Extents, NoExtentIsInferredBesideAZero) {
  EXPECT_THAT(Refusal("reshape(0,-1)", {Empty({0, 3})}), HasSubstr("cannot be worked out"));
  EXPECT_THAT(Refusal("rearrange('(a b) -> a b', a=0)", {Empty({0})}),
              HasSubstr("cannot be worked out"));
}

TEST(Extents, SlicesTakeAnyInteger) {
  const Tensor x = Counting(kInt64, {5});
  const std::string least = Cat(-kMaxIndex - 1);
  const std::string most = Cat(kMaxIndex);
  EXPECT_EQ(Fault("slice(::" + least + ")", {x}, {kInt64, {1}}, {4}), "");
  EXPECT_EQ(Fault("slice(1::" + most + ")", {x}, {kInt64, {1}}, {1}), "");
  EXPECT_EQ(Fault("slice(" + least + ":" + most + ")", {x}, x.spec, {0, 1, 2, 3, 4}), "");
  EXPECT_EQ(Fault("slice(" + most + ":" + least + ":-1)", {x}, x.spec, {4, 3, 2, 1, 0}), "");
  EXPECT_THAT(Refusal("slice(" + least + ")", {x}), HasSubstr("out of range"));
}

TEST(Extents, OnlyWhatIsKeptOfAHugeRepeatIsComputed) {
  const std::string repeat = Cat("repeat('a -> k a', k=", kHuge, ") | ");
  const Tensor x = Counting(kUint8, {3});
  EXPECT_EQ(Fault(repeat + "slice(-2:, ::-1)", {x}, {kUint8, {2, 3}}, {2, 1, 0}), "");
  EXPECT_EQ(Fault(repeat + "reduce(max, axes=[1]) | slice(:0)", {x}, {kUint8, {0}}, {}), "");
}

TEST(Extents, AHugeJobIsPlannedAndItsCostSaturates) {
  const Input x{.spec = {kFloat8E5m2, {1 << 20, 1 << 21, 1 << 21}}};
  for (const char* chain : {"permute() | reshape(-1) | slice(::3)", "normalize(axes=[1])",
                            "reduce([min,max], axes=[0])"}) {
    for (const Access sink : kAllAccesses) {
      const auto description = SharedEngine(2, 1 << 28).Describe(chain, {&x, 1}, sink);
      ASSERT_TRUE(description.ok()) << chain << ": " << description.status();
      EXPECT_GE(description->work, kHuge) << chain;
      EXPECT_GE(description->bytes_moved, 4 * kHuge) << chain;
      EXPECT_LE(description->memory_bytes, 1 << 28) << chain;
    }
  }
}

TEST(Extents, AResultThatNoMemoryHoldsIsAnError) {
  const Tensor x = Counting(kUint8, {1});
  const Input lent = Input::FromBytes(x.spec, x.data.bytes);
  const auto outputs = SharedEngine().Apply(Cat("repeat('a -> k a', k=", kHuge, ")"), {&lent, 1});
  EXPECT_EQ(outputs.status().code(), absl::StatusCode::kResourceExhausted);
}

TEST(Extents, TheHighestRankWorks) {
  Random random(1);
  for (Index round = 0; round < Rounds(8); ++round) {
    Shape shape(kMaxRank, 1);
    for (int wide = 0; wide < 10; ++wide) shape[random.Between(0, kMaxRank - 1)] = 2;
    const Tensor x = RandomValues(random, {kInt16, shape});
    Indices axes = random.Permutation(kMaxRank);
    EXPECT_EQ(Fault(Cat("permute(", axes, ")"), {x}), "");
    axes.resize(kMaxRank / 2);
    EXPECT_EQ(Fault(Cat("reduce([sum,argmax], axes=", axes, ")"), {x}), "");
    EXPECT_EQ(Fault(Cat("compare(dot, @self, axes=", axes, ", all_pairs=true)"), {x}), "");
  }
}

TEST(Extents, JoiningATensorToItselfAgainAndAgainKeepsThePlanSmall) {
  std::string chain;
  for (int doubling = 0; doubling < 16; ++doubling) chain += "concat(@self) | ";
  EXPECT_EQ(Fault(chain + "slice(::-1)", {Counting(kUint8, {3})}), "");
}

std::string Repeated(const std::string& part, int times, const std::string& separator) {
  return absl::StrJoin(std::vector(times, part), separator);
}

std::string SelfJoin(int copies) { return "concat(" + Repeated("@self", copies, ",") + ")"; }

absl::StatusOr<Plan> PlanFor(const std::string& text, const Shape& shape,
                             std::function<absl::Status()> interrupt = {}) {
  const Input x{.spec = {kFloat32, shape}};
  REAXIS_ASSIGN_OR_RETURN(const Chain chain, ParseChain(text));
  return Executor::MakePlan(chain, {&x, 1}, Access::kSequential, {}, std::move(interrupt));
}

TEST(Extents, ShortChainsThatJoinAndNormalizeHaveSmallPlans) {
  const std::string joins = SelfJoin(15) + "|" + SelfJoin(15) + "|" + SelfJoin(14);
  const std::pair<std::string, Shape> chains[] = {
      {SelfJoin(63) + "|" + Repeated("normalize()", 63, "|"), {4}},
      {"permute()|" + SelfJoin(63) + "|" + Repeated("normalize()", 62, "|"), Shape(32, 2)},
      {Repeated(joins + "|reduce(sum, keepdims=true)", 16, "|"), {4}},
      {SelfJoin(63) + "|" + SelfJoin(63) + "|" + Repeated("affine(mean=1)", 62, "|"), {4}},
  };
  for (const auto& [chain, shape] : chains) {
    const auto plan = PlanFor(chain, shape);
    ASSERT_TRUE(plan.ok()) << plan.status();
    EXPECT_GT(plan->cost.plan_bytes, 1024) << chain;
    EXPECT_LT(plan->cost.plan_bytes, 1 << 20) << chain;
  }
}

TEST(Extents, PlanningStopsAtTheFirstInterruption) {
  int asks = 0;
  const auto interrupt = [&] {
    return ++asks < 5 ? absl::OkStatus() : absl::CancelledError("gone");
  };
  EXPECT_EQ(PlanFor(Repeated("normalize()", 60, "|"), {4}, interrupt).status(),
            absl::CancelledError("gone"));
  EXPECT_EQ(asks, 5);
}

TEST(Extents, EveryInstructionIsCharged) {
  const auto work = [](const std::string& maps) {
    return PlanFor("repeat('w -> k w', k=1000) | " + maps + " | reduce(sum)", {4000})->cost.work;
  };
  const std::string affines = Repeated("affine(mean=0.1, std=1.01)", 6, "|");
  EXPECT_EQ(work("reshape(-1)"), 4'000'000);
  EXPECT_GE(work(affines), 6 * 4'000'000);
  EXPECT_GE(work("cast(float8_e4m3fn) | " + affines), 2 * work(affines));
}

}  // namespace
}  // namespace reaxis::testing
