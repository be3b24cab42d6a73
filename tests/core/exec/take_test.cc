// take and take_along_axis: their refusals, and each way in which they read.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "core/base/text.h"
#include "tests/core/exec/engine_checks.h"
#include "tests/core/exec/routes.h"
#include "tests/support/random.h"

namespace reaxis::testing {
namespace {

using ::testing::HasSubstr;
using enum DType;

TEST(Take, KnownAnswers) {
  const Tensor x = Counting(kInt16, {2, 3});
  EXPECT_EQ(Fault("take([2,0,-1,0], axis=1)", {x}, {kInt16, {2, 4}}, {2, 0, 2, 0, 5, 3, 5, 3}), "");
  EXPECT_EQ(Fault("take(-2, axis=1)", {x}, {kInt16, {2}}, {1, 4}), "");
  EXPECT_EQ(Fault("take([1], axis=1)", {x}, {kInt16, {2, 1}}, {1, 4}), "");
  EXPECT_EQ(Fault("take([], axis=0)", {x}, {kInt16, {0, 3}}, {}), "");
  const Tensor i = MakeTensor(kInt8, {2, 1}, {-1, 0}, "i");
  EXPECT_EQ(Fault("take(@i, axis=1)", {x, i}, {kInt16, {2, 2, 1}}, {2, 0, 5, 3}), "");
  EXPECT_EQ(Fault("take_along_axis(@i, axis=1)", {x, i}, {kInt16, {2, 1}}, {2, 3}), "");
  EXPECT_EQ(
      Fault("i = reduce(argmax, axes=[1]); take(@i, axis=1)", {x}, {kInt16, {2, 2}}, {2, 2, 5, 5}),
      "");
}

TEST(Take, RefusesMistakes) {
  const Tensor x = Counting(kFloat32, {2, 3});
  const Tensor i = MakeTensor(kInt32, {4}, {0}, "i");
  EXPECT_THAT(Refusal("take([0,3], axis=1)", {x}), HasSubstr("index 3 is out of range for axis 1"));
  EXPECT_THAT(Refusal("take([0])", {x}), HasSubstr("give an axis"));
  EXPECT_THAT(Refusal("take(@self, axis=0)", {x}), HasSubstr("float32; they must be integers"));
  EXPECT_THAT(Refusal("take_along_axis(@i, axis=0)", {x, i}), HasSubstr("have shape [4]"));
  EXPECT_THAT(Refusal("slice(:0) | take(@i, axis=0)", {x, i}), HasSubstr("which is empty"));
}

TEST(Take, NamesAnIndexOutOfRange) {
  const Tensor x = Counting(kFloat32, {3, 2});
  const auto refusal = [&](const char* chain, DType dtype, Real index) {
    return Refusal(chain, {x, MakeTensor(dtype, {3, 1}, {0, 1, index}, "i")});
  };
  for (const char* chain : {"take(@i, axis=0)", "take(@i, axis=0) | slice(0)",
                            "take_along_axis(@i, axis=0) | reduce(sum)"}) {
    EXPECT_THAT(refusal(chain, kUint8, 3), HasSubstr("index 3 of @i is out of range for axis 0"));
    EXPECT_THAT(refusal(chain, kInt16, -4), HasSubstr("index -4 of @i"));
    EXPECT_THAT(refusal(chain, kInt64, -0x1p63L), HasSubstr("index -9223372036854775808 "));
    EXPECT_THAT(refusal(chain, kUint64, 0x1p64L - 1), HasSubstr("index 18446744073709551615 "));
  }
}

TEST(Take, MovesCellsOfEveryWidth) {
  Random random(1);
  for (const Index width :
       {1, 2, 3, 4, 7, 8, 12, 16, 24, 63, 64, 65, 127, 200, 4096, 4200, 300001}) {
    const Index rows = width < 5000 ? 150 : 3;
    EXPECT_EQ(Fault("take(@i, axis=0)", {RandomBits(random, {kUint8, {rows, width}}),
                                         RandomIntegers(random, {rows}, -rows, rows - 1, "i")}),
              "");
  }
}

TEST(Take, StreamsALargeResult) {
  Random random(2);
  const Index width = 1001;
  const Tensor x = RandomBits(random, {kUint8, {50, width}});
  const Tensor i = RandomIntegers(random, {20000}, 0, 49, "i");
  const Tensor result = Apply("take(@i, axis=0)", {x, i});
  const Numbers rows(i);
  for (Index row = 0; row < rows.size(); ++row) {
    ASSERT_TRUE(
        std::ranges::equal(result.data.bytes.subspan(row * width, width),
                           x.data.bytes.subspan(static_cast<Index>(rows[row]) * width, width)));
  }
}

TEST(Take, GivesTheSameOnEveryRoute) {
  struct Case {
    const char* chain;
    Shape shape;
    Shape indices;
    Index extent;
  };
  Random random(3);
  for (const auto& [chain, shape, indices, extent] : std::initializer_list<Case>{
           {"take(@i)", {20000}, {15000}, 20000},
           {"take(@i, axis=0) | cast(float64)", {40, 1100}, {6, 5}, 40},
           {"take(@i, axis=1) | normalize(axes=[1]) | permute()", {500, 48}, {50}, 48},
           {"take(@i, axis=1) | take(@i, axis=0)", {30, 30, 9}, {35}, 30},
           {"slice(::-1, ::2) | take(@i, axis=0) | reduce(max, axes=[0])", {90, 300}, {70}, 90},
           {"cast(complex64) | take(@i, axis=0) | reduce(sum, axes=[0])", {9, 700}, {20}, 9},
           {"take_along_axis(@i, axis=1)", {7, 300, 8}, {7, 200, 8}, 300},
       }) {
    EXPECT_EQ(FaultOnAnyRoute(chain, {RandomUniform(random, {kFloat32, shape}, -1, 1),
                                      RandomIntegers(random, indices, -extent, extent - 1, "i")}),
              "");
  }
}

TEST(Take, StoresNoLargeResultOnTheWay) {
  const auto describe = [](const char* chain, const TensorSpec& x, const TensorSpec& i) {
    return DescribeOnFiles(chain, {{"", x}, {"i", i}}, Index{256} << 20);
  };
  const Description channels = describe("take(@i, axis=1) | cast(float32) | normalize(axes=[1])",
                                        {kInt16, {3000000, 384}}, {kInt64, {384}});
  EXPECT_EQ(channels.spill_bytes, 0);
  EXPECT_THAT(channels.plan, HasSubstr("which is made as it is read"));
  const Description rows = describe("take(@i, axis=0)", {kFloat32, {1000000, 1024}}, {kInt32, {9}});
  EXPECT_LT(rows.bytes_moved, 100000);
  EXPECT_GE(rows.work, 9 * 1024);
}

TEST(Take, EvenlySpacedIndicesAreASlice) {
  EXPECT_EQ(Explain("take([2,1,0], axis=1) | permute()", {Counting(kUint8, {5, 3})}).passes, 1);
}

}  // namespace
}  // namespace reaxis::testing
