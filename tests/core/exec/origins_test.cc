// What JAX, uTensor, mshadow, txtnets, ND4J and einops do, in this project's syntax.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <cstdlib>
#include <fstream>
#include <string>
#include <vector>

#include "absl/strings/str_split.h"
#include "core/base/text.h"
#include "tests/core/exec/engine_checks.h"
#include "tests/support/random.h"

namespace reaxis::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using enum DType;

// 0..23 as [2,3,4], by axes (2,0,1).
const std::vector<Real> kRotated = {0, 4, 8,  12, 16, 20, 1, 5, 9,  13, 17, 21,
                                    2, 6, 10, 14, 18, 22, 3, 7, 11, 15, 19, 23};

Tensor Block() { return Counting(kInt32, {2, 3, 4}); }

// The one number that comparing two lists gives.
double Measure(const char* op, const std::vector<Real>& x, const std::vector<Real>& y) {
  const Shape shape = {std::ssize(x)};
  return Apply(Cat("compare(", op, ", @y)"),
               {MakeTensor(kFloat64, shape, x), MakeTensor(kFloat64, shape, y, "y")})
      .values<double>()[0];
}

TEST(Jax, AxesMayComeFromATensor) {
  EXPECT_EQ(Fault("permute(@p)", {Block(), MakeTensor(kInt32, {3}, {2, 0, 1}, "p")},
                  {kInt32, {4, 2, 3}}, kRotated),
            "");
}

TEST(UTensor, AxesMayNameTheDestinations) {
  EXPECT_EQ(Fault("permute(1,2,0, inverse=true)", {Block()}, {kInt32, {4, 2, 3}}, kRotated), "");
}

TEST(UTensor, BadAxesInATensorAreToldApart) {
  const auto refusal = [](DType dtype, const Shape& shape, const std::vector<Real>& axes) {
    return Refusal("permute(@p)", {Block(), MakeTensor(dtype, shape, axes, "p")});
  };
  EXPECT_THAT(refusal(kInt32, {1, 3}, {2, 0, 1}), HasSubstr("not rank 2"));
  EXPECT_THAT(refusal(kFloat32, {3}, {2, 0, 1}), HasSubstr("must be integers, not float32"));
  EXPECT_THAT(refusal(kInt32, {2}, {1, 0}), HasSubstr("have length 2"));
  EXPECT_THAT(refusal(kInt32, {3}, {2, 0, 2}), HasSubstr("axis 2 is repeated"));
  EXPECT_THAT(refusal(kUint64, {3}, {0x1p64L - 1, 0, 1}), HasSubstr("out of range"));
}

TEST(Mshadow, SwapsAndACastAreOnePass) {
  const char* chain = "swapaxes(0,2) | swapaxes(0,1) | cast(float32)";
  EXPECT_EQ(Fault(chain, {Block()}), "");
  EXPECT_EQ(Apply(chain, {Block()}).spec, (TensorSpec{kFloat32, {3, 4, 2}}));
  EXPECT_THAT(Explain(chain, {Block()}).plan, HasSubstr("1 pass, no temporary"));
}

TEST(Txtnets, GroupsAreSplitAndMerged) {
  EXPECT_EQ(Fault("rearrange('b (w d) -> (d b) w', d=4)", {Counting(kInt32, {2, 12})},
                  {kInt32, {8, 3}}, kRotated),
            "");
}

TEST(Txtnets, MovingUnitAxesMovesNoElement) {
  const Description description =
      Explain("rearrange('a b c d -> b c d a')", {Counting(kInt32, {1, 5, 1, 7})});
  EXPECT_EQ(description.outputs[0].spec.shape, (Shape{5, 1, 7, 1}));
  EXPECT_EQ(description.passes, 0);
  EXPECT_THAT(description.plan, HasSubstr("no element moves"));
}

TEST(Txtnets, EqualExtentsDoNotSkipATranspose) {
  EXPECT_EQ(
      Fault("rearrange('a b -> b a')", {Counting(kInt32, {2, 2})}, {kInt32, {2, 2}}, {0, 2, 1, 3}),
      "");
}

TEST(Txtnets, RepeatTiles) {
  EXPECT_EQ(
      Fault("repeat('w -> (k w)', k=2)", {Counting(kInt32, {2}, 1)}, {kInt32, {4}}, {1, 2, 1, 2}),
      "");
}

TEST(Nd4j, ReducedAxesMayStay) {
  const Tensor ones = MakeTensor(kFloat32, {5, 5, 5}, {1});
  EXPECT_EQ(Fault("reduce(sum, axes=[0,1], keepdims=true)", {ones}, {kFloat32, {1, 1, 5}}, {25}),
            "");
  EXPECT_EQ(Fault("reduce(sum)", {ones}, {kFloat32, {}}, {125}), "");
}

TEST(Nd4j, SubtensorsAreCountedRowMajor) {
  const Tensor x = Counting(kInt32, {3, 2, 2}, 1);
  const std::vector<Real> subtensors[] = {{1, 3}, {2, 4}, {5, 7}, {6, 8}, {9, 11}, {10, 12}};
  for (int i = 0; i < 6; ++i) {
    EXPECT_EQ(Fault(Cat("subtensor(", i, ", axes=[1])"), {x}, {kInt32, {2}}, subtensors[i]), "");
  }
  EXPECT_THAT(Refusal("subtensor(6, axes=[1])", {x}), HasSubstr("index 6 is out of range"));
}

TEST(Nd4j, ASubtensorKeepsItsAxesInAscendingOrder) {
  NewTensor x({kInt32, {2, 3, 4}});
  for (int i = 0; i < 24; ++i) {
    const int digits = 100 * (i / 12) + 10 * (i / 4 % 3) + i % 4;
    x.Set(i, digits);
  }
  EXPECT_EQ(
      Fault("subtensor(1, axes=[1,0])", {x.tensor()}, {kInt32, {2, 3}}, {1, 11, 21, 101, 111, 121}),
      "");
}

TEST(Nd4j, ExplainLocatesASubtensor) {
  EXPECT_THAT(Explain("subtensor(1, axes=[1,2,3])", {Counting(kInt32, {2, 2, 2, 2})}).plan,
              HasSubstr("2 sub-tensors of 8 elements, this one starting at element 8"));
}

TEST(Nd4j, AMismatchGivesBothShapes) {
  for (const char* chain : {"concat(@b, axis=0)", "put(@b, index=0, axis=0)"}) {
    EXPECT_THAT(Refusal(chain, {Counting(kInt32, {2, 3}), Counting(kInt32, {2, 4}, 0, "b")}),
                AllOf(HasSubstr("[2,3]"), HasSubstr("[2,4]")));
  }
}

TEST(Nd4j, Distances) {
  EXPECT_NEAR(Measure("cosine_distance", {1, 2, 3}, {3, 5, 7}), 0.0025851, 5e-8);
  EXPECT_NEAR(Measure("euclidean", {55, 55}, {60, 60}), 7.0710678, 5e-8);
  EXPECT_EQ(Measure("jaccard", {0, 1, 0, 0, 1, 0}, {1, 1, 0, 1, 0, 0}), 0.75);
  EXPECT_EQ(Measure("hamming", {0, 0, 0, 1, 0, 0}, {0, 0, 0, 0, 1, 0}), 1.0 / 3);
}

TEST(Nd4j, AllDistances) {
  EXPECT_EQ(Fault("compare(euclidean, @y, axes=[1], all_pairs=true)",
                  {MakeTensor(kFloat32, {400, 20}, {2}), MakeTensor(kFloat32, {1, 20}, {1}, "y")},
                  {kFloat32, {400, 1}}, {std::sqrt(20.0L)}),
            "");
}

TEST(Nd4j, Tensordot) {
  EXPECT_EQ(Fault("compare(dot, @y, axes=[1,0], other_axes=[0,1], all_pairs=true)",
                  {Counting(kFloat64, {3, 4, 5}), Counting(kFloat64, {4, 3, 2}, 0, "y")},
                  {kFloat64, {5, 2}}, {4400, 4730, 4532, 4874, 4664, 5018, 4796, 5162, 4928, 5306}),
            "");
}

TEST(Nd4j, BiasIsWhatRoundingTheMeanLeftOver) {
  EXPECT_EQ(Fault("reduce(bias)", {MakeTensor(kFloat32, {3}, {0, 0, 1})}, {kFloat32, {}},
                  {-2.9802322e-08F}),
            "");
}

Shape ShapeOf(const std::string& list) {
  Shape shape;
  for (const auto extent : absl::StrSplit(list, absl::ByAnyChar("[],"), absl::SkipEmpty())) {
    shape.push_back(std::stoll(std::string(extent)));
  }
  return shape;
}

TEST(Einops, EveryPatternOfItsOwnTestsGivesTheSameShapeOrAnError) {
  const char* folder = std::getenv("REAXIS_OUTSIDE_DATA");
  if (folder == nullptr || *folder == '\0') GTEST_SKIP() << "REAXIS_OUTSIDE_DATA is not set";
  std::ifstream table(Cat(folder, "/cases/patterns.tsv"));
  std::string line;
  ASSERT_TRUE(std::getline(table, line)) << "no cases/patterns.tsv in " << folder;
  Random random(1);
  int rows = 0;
  for (; std::getline(table, line); ++rows) {
    const std::vector<std::string> cells = absl::StrSplit(line, '\t');
    ASSERT_EQ(cells.size(), 5U) << line;
    const std::string chain = Cat(cells[0], cells[0] == "reduce" ? "(sum, '" : "('", cells[1], "'",
                                  cells[3] == "-" ? "" : ", " + cells[3], ")");
    const Tensor x = RandomBits(random, {kInt16, ShapeOf(cells[2])});
    if (cells[4] == "error") {
      EXPECT_THAT(Refusal(chain, {x}), HasSubstr("pattern '")) << line;
    } else {
      EXPECT_EQ(Apply(chain, {x}).spec.shape, ShapeOf(cells[4])) << line;
      EXPECT_EQ(Fault(chain, {x}), "");
    }
  }
  EXPECT_EQ(rows, 189);
}

}  // namespace
}  // namespace reaxis::testing
