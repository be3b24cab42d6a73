// Each way in which a fold deals elements to lanes, against the reference and against itself.

#include <gtest/gtest.h>

#include <cmath>
#include <string>
#include <vector>

#include "core/base/text.h"
#include "core/kernels/targets.h"
#include "core/ops/reductions.h"
#include "core/plan/fold_order.h"
#include "tests/core/exec/engine_checks.h"
#include "tests/support/checked_run.h"
#include "tests/support/random.h"

namespace reaxis::testing {
namespace {

using enum DType;

// Axes 1 and 3 are folded.
const Shape kFoldLayouts[] = {
    {1, 700, 2, 3, 1},    // Several runs make one row.
    {1, 12001, 2, 3, 1},  // The same, in two blocks.
    {3, 40, 21, 5, 1},    // Each element of a run has a lane.
    {2, 30, 4, 7, 3},     // The same, with columns.
    {1, 9, 700, 7, 1},    // Rows that are cut into tiles.
    {1, 3, 20, 301, 1},   // Runs that start in the middle of a row.
    {1, 5, 3, 7001, 1},   // Blocks that end in the middle of a run.
    {1, 1, 70, 197, 1},   // Short batches with a tail.
    {9, 1, 1, 50, 5},     // Rows that fill no whole vector.
    {1, 1, 2, 7, 1100},   // Wide rows that end inside a vector.
};

constexpr DType kLoaded[] = {kUint8,   kInt8,     kUint16,  kInt16,  kInt32,
                             kFloat16, kBfloat16, kFloat32, kFloat64};

TEST(FoldLayouts, AgreeWithTheReference) {
  Random random(1);
  for (const Shape& shape : kFoldLayouts) {
    for (const ReduceOp op : AllReduceOps()) {
      for (Index round = 0; round < Rounds(2); ++round) {
        const std::vector<Tensor> inputs = {RandomValues(random, {random.Pick(kLoaded), shape}),
                                            RandomBits(random, {kBool, shape}, "m")};
        const char* option = random.Pick({"", "", ", skip_nan=true", ", mask=@m"});
        ASSERT_EQ(Fault(Cat("reduce(", OpName(op), ", axes=[1,3]", option, ")"), inputs), "");
      }
    }
  }
}

// Small limits end boxes inside rows and runs, so lanes of both widths are carried.
TEST(FoldLayouts, KeepTheirBitsWhereverBoxesEnd) {
  const std::string chain = "reduce([sum, var, argmax, min, logsumexp], axes=[1,3])";
  Random random(2);
  for (const Shape& shape : kFoldLayouts) {
    for (const DType dtype : {kInt16, kFloat32, kFloat64}) {
      const std::vector<Tensor> inputs = {RandomValues(random, {dtype, shape})};
      const auto expected = CheckedRun(SharedEngine(1), chain, inputs);
      ASSERT_TRUE(expected.ok()) << expected.status();
      for (const Index limit : {Index{0}, Index{16} << 10, Index{256} << 10}) {
        const Route route{.inputs = {{limit == 0 ? Access::kMemory : Access::kRandom,
                                      /*column_major=*/limit == 0 || random.OneIn(4)}}};
        const auto outputs = CheckedRun(SharedEngine(2, limit), chain, inputs, route);
        ASSERT_TRUE(outputs.ok()) << outputs.status();
        for (std::size_t i = 0; i < outputs->size(); ++i) {
          EXPECT_EQ(Mismatch((*outputs)[i], Expected::Bits((*expected)[i])), "")
              << Cat((*outputs)[i].name, " of ", inputs[0].spec, " within ", limit);
        }
      }
    }
  }
}

TEST(FoldLayouts, TheLargestIntegersFillNoLaneOfAWholeBlock) {
  const Shape shape = {2 * FoldOrder::kLargestBlock + 1};
  for (const DType dtype : {kUint8, kInt8, kUint16, kInt16, kInt32}) {
    const Real lowest = RoundTo(dtype, -kInf);
    const Real highest = RoundTo(dtype, kInf);
    for (const std::vector<Real>& values : {std::vector{lowest}, {highest}, {lowest, highest}}) {
      EXPECT_EQ(Fault("reduce([sum, mean, l1, l2, var, linf, min, max, argmin, argmax])",
                      {MakeTensor(dtype, shape, values)}),
                "");
    }
  }
}

TEST(FoldLayouts, TheOrderDoesNotDependOnHowAxesAreSplit) {
  for (const Shape& shape : kFoldLayouts) {
    const FoldOrder merged =
        FoldOrder::For({shape[0], 2 * shape[1], 2 * shape[2], 2 * shape[3], shape[4]}, {1, 3},
                       sizeof(float), false);
    const FoldOrder split =
        FoldOrder::For({shape[0], 2, shape[1], shape[2], 2, 2, shape[3], shape[4]}, {1, 2, 5, 6},
                       sizeof(float), false);
    EXPECT_EQ(merged.lanes, split.lanes) << Cat(shape);
    EXPECT_EQ(merged.block, split.block) << Cat(shape);
  }
}

// A confident prediction: the answer is far smaller than a rounding of 1 + exp(gap).
TEST(Logsumexp, KeepsItsDigitsBesideAGreatestElementOfZero) {
  const std::vector<std::string> targets = SupportedTargets();
  for (const std::string& target : targets) {
    UseTarget(target);
    for (const DType dtype : {kFloat32, kFloat64}) {
      for (const Real gap : {-0.25L, -50.0L, -kInf}) {
        const Tensor answer = Apply("reduce(logsumexp)", {MakeTensor(dtype, {2}, {gap, 0})});
        EXPECT_LE(UlpError(dtype, ValuesOf(answer)[0], RoundTo(dtype, std::log1p(std::exp(gap)))),
                  dtype == kFloat32 ? 1 : 8)
            << Cat(target, " ", dtype, " ", static_cast<double>(gap));
      }
    }
  }
  UseTarget(targets[0]);
}

}  // namespace
}  // namespace reaxis::testing
