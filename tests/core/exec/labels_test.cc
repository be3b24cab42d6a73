// Reductions by labels.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "core/base/text.h"
#include "core/ops/reductions.h"
#include "tests/core/exec/engine_checks.h"
#include "tests/core/exec/routes.h"
#include "tests/support/random.h"

namespace reaxis::testing {
namespace {

using ::testing::HasSubstr;
using enum DType;

TEST(Labels, KnownAnswers) {
  const Tensor x = MakeTensor(kFloat32, {5}, {1, 2, 4, kNan, 16});
  const Tensor by = MakeTensor(kInt8, {5}, {2, -1, 0, 2, 2}, "by");
  const auto fault = [&](const char* op, DType dtype, const std::vector<Real>& values) {
    return Fault(Cat("reduce(", op, ", by=@by, groups=3)"), {x, by}, {dtype, {3}}, values);
  };
  EXPECT_EQ(fault("sum", kFloat32, {4, 0, kNan}), "");
  EXPECT_EQ(fault("mean, skip_nan=true", kFloat32, {4, kNan, 8.5}), "");
  EXPECT_EQ(fault("median", kFloat32, {4, kNan, kNan}), "");
  EXPECT_EQ(fault("quantile, q=0.25, skip_nan=true", kFloat32, {4, kNan, 4.75}), "");
  EXPECT_EQ(fault("argmax, skip_nan=true", kInt64, {2, -1, 4}), "");
  EXPECT_EQ(Fault("reduce(sum, axes=[2,0], by=@by, groups=2, keepdims=true)",
                  {Counting(kInt8, {2, 2, 3}), MakeTensor(kUint8, {3}, {1, 0, 1}, "by")},
                  {kInt64, {1, 2, 2}}, {8, 16, 14, 28}),
            "");
}

TEST(Labels, RefusesMistakes) {
  const auto refusal = [](const char* arguments, Real label = 0, DType dtype = kInt32) {
    return Refusal(Cat("reduce(sum, ", arguments, ")"),
                   {Counting(kFloat32, {3, 2}), MakeTensor(dtype, {3}, {0, 1, label}, "by")});
  };
  EXPECT_THAT(refusal("by=@by"), HasSubstr("by needs groups"));
  EXPECT_THAT(refusal("groups=2"), HasSubstr("only with by"));
  EXPECT_THAT(refusal("by=@by, groups=-2"), HasSubstr("groups is -2"));
  EXPECT_THAT(refusal("by=@by, groups=2, axes=[]"), HasSubstr("needs an axis"));
  EXPECT_THAT(refusal("by=@by, groups=2, axes=[1]"), HasSubstr("have shape [3], but axis 1"));
  EXPECT_THAT(refusal("'a b -> b', by=@by, groups=2"), HasSubstr("pattern"));
  EXPECT_THAT(refusal("by=@by, groups=2", 0, kFloat32), HasSubstr("must be integers"));
  EXPECT_THAT(refusal("by=@by, groups=2", 2), HasSubstr("label 2 of @by is out of range"));
  EXPECT_THAT(refusal("by=@by, groups=2", -2), HasSubstr("label -2 of @by"));
}

TEST(Labels, EveryOpOverManyBlocks) {
  Random random(1);
  const Tensor by = RandomIntegers(random, {70000}, -1, 2, "by");
  for (const DType dtype : {kInt8, kInt64, kFloat32, kFloat64}) {
    const Tensor x = RandomUniform(random, {dtype, {70000}}, -100, 100);
    for (const char* ops : {"[sum,mean,var,l1,l2]", "[min,argmin,argmax,linf,all,logsumexp]"}) {
      EXPECT_EQ(Fault(Cat("reduce(", ops, ", by=@by, groups=4)"), {x, by}), "");
    }
  }
}

TEST(Labels, GivesTheSameOnEveryRoute) {
  struct Case {
    const char* arguments;
    Shape shape;
    Index labels;
    Index groups;
  };
  Random random(2);
  for (const auto& [arguments, shape, labels, groups] : std::initializer_list<Case>{
           {"var", {7000}, 7000, 2},
           {"mean, axes=[0]", {40, 1100}, 40, 12},
           {"argmin, axes=[1]", {30, 50, 3}, 50, 7},
           {"sum, axes=[1,0], mask=@self", {60, 20, 5}, 20, 4},
           {"quantile, q=[0.1,0.5], axes=[1]", {5, 300, 2}, 300, 6},
           {"l2, axes=[0], dtype=float64", {600, 2}, 600, 1300},
       }) {
    EXPECT_EQ(FaultOnAnyRoute(Cat("reduce(", arguments, ", by=@by, groups=", groups, ")"),
                              {RandomUniform(random, {kFloat64, shape}, -1, 1),
                               RandomIntegers(random, {labels}, -1, groups - 1, "by")}),
              "");
  }
}

// Rows with many labels reach their states in another way, which must end the same blocks.
TEST(Labels, UnusedGroupsChangeNoBit) {
  Random random(3);
  const std::vector<Tensor> inputs = {RandomUniform(random, {kFloat64, {60000, 2}}, -1, 1),
                                      RandomIntegers(random, {60000}, 0, 9, "by")};
  EXPECT_EQ(Mismatch(Apply("reduce(var, axes=[0], by=@by, groups=5000) | slice(:10)", inputs),
                     Expected::Bits(Apply("reduce(var, axes=[0], by=@by, groups=10)", inputs))),
            "");
}

TEST(Labels, TheCostDoesNotGrowWithGroupsTimesInput) {
  const auto describe = [](Index groups) {
    return DescribeOnFiles(Cat("reduce(mean, by=@by, groups=", groups, ")"),
                           {{"", {kFloat32, {1 << 30}}}, {"by", {kInt32, {1 << 30}}}}, 256 << 20);
  };
  EXPECT_LT(describe(1000000).work, 2 * describe(10).work);
  EXPECT_EQ(describe(1000000).spill_bytes, 0);
  EXPECT_THAT(describe(10).plan, HasSubstr("for each of 10 labels"));
}

}  // namespace
}  // namespace reaxis::testing
