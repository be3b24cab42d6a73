// Small inputs with answers worked out apart from the reference: the kinds of fault that users have
// reported in other libraries, and the corners of each step.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstring>
#include <string>
#include <vector>

#include "core/base/text.h"
#include "tests/core/exec/engine_checks.h"
#include "tests/support/checked_run.h"

namespace reaxis::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using enum DType;

Tensor List(DType dtype, const std::vector<Real>& values, const char* name = "") {
  return MakeTensor(dtype, {std::ssize(values)}, values, name);
}

// For a chain that takes a list to one number.
std::string ScalarFault(const std::string& chain, DType dtype, const std::vector<Real>& values,
                        DType result, Real answer) {
  return Fault(chain, {List(dtype, values)}, {result, {}}, {answer});
}

// For one that takes a list to another as long.
std::string ListFault(const char* chain, DType dtype, const std::vector<Real>& values, DType result,
                      const std::vector<Real>& answers) {
  return Fault(chain, {List(dtype, values)}, {result, {std::ssize(values)}}, answers);
}

TEST(KnownFault, AnOuterAxisDoesNotDrift) {
  const Tensor x = MakeTensor(kFloat32, {100'000, 2}, {300.1F});
  EXPECT_EQ(Fault("reduce(mean, axes=[0])", {x}, {kFloat32, {2}}, {300.1F}), "");
  EXPECT_EQ(Fault("reduce(std, axes=[0])", {x}, {kFloat32, {2}}, {0}), "");
}

TEST(KnownFault, NarrowFloatsNeitherOverflowNorStall) {
  EXPECT_EQ(ScalarFault("reduce(mean)", kFloat16, {60000, 60000}, kFloat16, 60000), "");
  const Tensor ones = MakeTensor(kBfloat16, {512, 2}, {1});
  EXPECT_EQ(Fault("reduce(sum, axes=[0])", {ones}, {kBfloat16, {2}}, {512}), "");
  EXPECT_EQ(Fault("reduce(mean, axes=[0])", {ones}, {kBfloat16, {2}}, {1}), "");
}

TEST(KnownFault, VarianceDoesNotCancel) {
  const std::vector<Real> x = {4e9, 4e9 + 2, 4e9 + 4};
  EXPECT_EQ(ScalarFault("reduce(var)", kFloat64, x, kFloat64, 2.6666666666666665), "");
  EXPECT_EQ(ScalarFault("reduce(var, ddof=1)", kFloat64, x, kFloat64, 4), "");
}

TEST(KnownFault, NanWinsWhereverItIs) {
  for (const std::string op : {"max", "min"}) {
    const std::string chain = "reduce(" + op + ")";
    EXPECT_EQ(ScalarFault(chain, kFloat32, {kNan, kNan, kNan, 5}, kFloat32, kNan), "");
    for (Index length = 1; length <= 70; ++length) {
      for (Index place = 0; place < length; ++place) {
        std::vector<Real> x(length, 5);
        x[place] = kNan;
        ASSERT_EQ(ScalarFault(chain, kFloat32, x, kFloat32, kNan), "") << place;
        ASSERT_EQ(ScalarFault("reduce(arg" + op + ")", kFloat32, x, kInt64, place), "");
      }
    }
  }
  EXPECT_EQ(
      Fault("reduce(argmax, axes=[1])",
            {MakeTensor(kFloat32, {2, 3}, {3, kNan, 9, kNan, kNan, kNan})}, {kInt64, {2}}, {1, 0}),
      "");
}

TEST(KnownFault, ATieTakesTheFirstIndexAcrossBoxesAndThreads) {
  const std::vector<Real> x = {1, 8, 0, 8, 8};
  EXPECT_EQ(ScalarFault("reduce(argmax)", kInt32, x, kInt64, 1), "");
  const Tensor many = MakeTensor(kInt32, {1'000'000}, x);
  for (const int threads : {1, 2, 7}) {
    for (const Index memory : {0, 4096}) {
      const auto outputs = CheckedRun(SharedEngine(threads, memory), "reduce(argmax)", {&many, 1},
                                      {{{memory == 0 ? Access::kMemory : Access::kSequential}}});
      ASSERT_TRUE(outputs.ok()) << outputs.status();
      EXPECT_THAT(ValuesOf((*outputs)[0]), ElementsAre(1));
    }
  }
}

TEST(KnownFault, AnEmptyAxisGivesTheIdentityOrAnError) {
  const Tensor x = MakeTensor(kFloat32, {2, 0}, {});
  EXPECT_EQ(Fault("reduce(sum, axes=[1])", {x}, {kFloat32, {2}}, {0}), "");
  EXPECT_EQ(Fault("reduce(mean, axes=[1])", {x}, {kFloat32, {2}}, {kNan}), "");
  EXPECT_EQ(Fault("reduce(sum, axes=[0])", {x}, {kFloat32, {0}}, {}), "");
  EXPECT_THAT(Refusal("reduce(max, axes=[1])", {x}), HasSubstr("needs at least one element"));
}

TEST(KnownFault, AnEmptyListOfAxesReducesNothing) {
  const Tensor x = Counting(kFloat32, {2, 2}, 1);
  EXPECT_EQ(Fault("reduce(mean, axes=[])", {x}, x.spec, {1, 2, 3, 4}), "");
  EXPECT_EQ(Fault("reduce(mean)", {x}, {kFloat32, {}}, {2.5}), "");
}

TEST(KnownFault, IntegersWidenBeforeTheyAreSummed) {
  EXPECT_EQ(ScalarFault("reduce(mean)", kInt32, {2e9, 2e9}, kFloat64, 2e9), "");
  EXPECT_EQ(ScalarFault("reduce(sum)", kInt32, {2e9, 2e9}, kInt64, 4e9), "");
  EXPECT_EQ(ScalarFault("reduce(sum)", kUint8, {0, 128, 255}, kUint64, 383), "");
}

TEST(KnownFault, CountsPass32Bits) {
  constexpr Index kLast = Index{1} << 31;
  const Input x =
      GeneratedInput({kUint8, {kLast + 1}}, [](Index offset, std::span<std::byte> into) {
        std::memset(into.data(), 0, into.size());
        if (offset + std::ssize(into) > kLast) into.back() = std::byte{7};
      });
  const auto outputs = SharedEngine().Apply("reduce([max,argmax])", {&x, 1});
  ASSERT_TRUE(outputs.ok()) << outputs.status();
  EXPECT_THAT(ValuesOf((*outputs)[0]), ElementsAre(7));
  EXPECT_THAT(ValuesOf((*outputs)[1]), ElementsAre(kLast));
}

TEST(KnownFault, ARepeatedAxisIsRefused) {
  for (const char* chain : {"reduce(sum, axes=(0,0))", "reduce(sum, axes=(1,-1))"}) {
    EXPECT_THAT(Refusal(chain, {Counting(kInt32, {2, 2}, 1)}), HasSubstr("is repeated"));
  }
}

TEST(KnownFault, NegativeAxesCountFromTheEnd) {
  const Tensor x = Counting(kFloat32, {2, 3}, 1);
  EXPECT_EQ(Fault("permute(-1,0)", {x}, {kFloat32, {3, 2}}, {1, 4, 2, 5, 3, 6}), "");
  EXPECT_THAT(Refusal("permute(-3,0)", {x}), HasSubstr("axis -3 is out of range"));
}

TEST(KnownFault, APermutationIsNotItsInverse) {
  const Tensor x = Counting(kInt32, {2, 2, 2});
  EXPECT_EQ(Fault("permute(2,0,1)", {x}, x.spec, {0, 2, 4, 6, 1, 3, 5, 7}), "");
  EXPECT_EQ(Fault("permute(2,0,1, inverse=true)", {x}, x.spec, {0, 4, 1, 5, 2, 6, 3, 7}), "");
}

TEST(KnownFault, TheOrderOfStorageChangesNoValue) {
  const Tensor x = Counting(kFloat32, {2, 3}, 1);
  for (const Storage storage : {Storage{.column_major = true}, Storage{.big_endian = true}}) {
    const auto sums = CheckedRun(SharedEngine(), "reduce(sum, axes=[1])", {&x, 1}, {{storage}});
    ASSERT_TRUE(sums.ok()) << sums.status();
    EXPECT_THAT(ValuesOf((*sums)[0]), ElementsAre(6, 15));
  }
}

TEST(Cast, ToAnIntegerSaturates) {
  const std::vector<Real> x = {-1.5, 0.5, 1.5, 2.5, 300, -300, kInf, kNan};
  EXPECT_EQ(ListFault("cast(int8)", kFloat32, x, kInt8, {-1, 0, 1, 2, 127, -128, 127, 0}), "");
  EXPECT_EQ(
      ListFault("cast(uint8, round=nearest)", kFloat32, x, kUint8, {0, 0, 2, 2, 255, 0, 255, 0}),
      "");
  EXPECT_EQ(ListFault("cast(uint8)", kInt32, {-1, 256}, kUint8, {0, 255}), "");
  EXPECT_EQ(ListFault("cast(bool)", kFloat32, {-0.0, 0.25, kNan}, kBool, {0, 1, 1}), "");
}

TEST(Cast, ToAFloatRoundsOnce) {
  // By way of float32 the first of each would become a tie, and then go to the even side.
  EXPECT_EQ(ListFault("cast(float16)", kFloat64, {2049 + 0x1p-30L, 2049, 65519, 65520}, kFloat16,
                      {2050, 2048, 65504, kInf}),
            "");
  EXPECT_EQ(
      ListFault("cast(bfloat16)", kInt64, {0x1p60L + 0x1p52L + 1}, kBfloat16, {0x1p60L + 0x1p53L}),
      "");
  EXPECT_EQ(ListFault("cast(float8_e4m3fn)", kFloat32, {464, 465, kInf}, kFloat8E4m3fn,
                      {448, kNan, kNan}),
            "");
}

TEST(Cast, KeepsTheSignOfZero) {
  for (const DType dtype : AllDTypes()) {
    if (!IsFloat(dtype) || dtype == kFloat64) continue;
    const std::string chain = Cat("cast(", dtype, ") | cast(float64) | affine(scale=2)");
    const Expected zeros = Expected::Bits(List(kFloat64, {-0.0, -0.0, 0}));
    EXPECT_EQ(Fault(chain, {List(kFloat64, {-0.0, -1e-300, 1e-300})}, {&zeros, 1}), "");
  }
}

TEST(Cast, EachOfSeveralRounds) {
  EXPECT_EQ(ListFault("cast(bfloat16) | cast(float32) | cast(uint8) | cast(float32)", kFloat32,
                      {1.999, 1000}, kFloat32, {2, 255}),
            "");
}

TEST(Reduce, AGroupThatIsLeftEmptyIsNoError) {
  struct Row {
    const char* op;
    DType dtype;
    Real answer;
  };
  constexpr Row kRows[] = {
      {"sum", kFloat32, 0},    {"prod", kFloat32, 1},          {"mean", kFloat32, kNan},
      {"min", kFloat32, kNan}, {"max", kFloat32, kNan},        {"var", kFloat32, kNan},
      {"argmin", kInt64, -1},  {"argmax", kInt64, -1},         {"l2", kFloat32, 0},
      {"linf", kFloat32, 0},   {"logsumexp", kFloat32, -kInf}, {"any", kBool, 0},
      {"all", kBool, 1},       {"count_nonzero", kInt64, 0},   {"bias", kFloat32, 0},
  };
  const Tensor nothing = List(kBool, {0, 0}, "m");
  for (const auto& [op, dtype, answer] : kRows) {
    EXPECT_EQ(ScalarFault(Cat("reduce(", op, ", skip_nan=true)"), kFloat32, {kNan}, dtype, answer),
              "");
    EXPECT_EQ(Fault(Cat("reduce(", op, ", mask=@m)"), {List(kFloat32, {kInf, 3}), nothing},
                    {dtype, {}}, {answer}),
              "");
  }
  EXPECT_EQ(Fault("reduce(max, mask=@m)", {List(kInt8, {1, 2}), nothing}, {kInt8, {}}, {-128}), "");
}

TEST(Reduce, WhatIsMaskedOutDoesNotCount) {
  const std::vector<Tensor> inputs = {List(kFloat32, {kNan, 1e30, -kInf, 1, 3}),
                                      List(kFloat32, {0, 0, 0, 0.5, -1}, "m")};
  EXPECT_EQ(Fault("reduce(mean, mask=@m)", inputs, {kFloat32, {}}, {2}), "");
  EXPECT_EQ(Fault("reduce(var, mask=@m)", inputs, {kFloat32, {}}, {1}), "");
  EXPECT_EQ(Fault("reduce(argmin, mask=@m)", inputs, {kInt64, {}}, {3}), "");
}

TEST(Reduce, InfinityIsNanOnlyWhereTheFormulaSaysSo) {
  for (const DType dtype : {kFloat32, kFloat64}) {
    for (const char* op : {"sum", "mean", "l1", "l2", "logsumexp"}) {
      EXPECT_EQ(ScalarFault(Cat("reduce(", op, ")"), dtype, {1, kInf, 2, kInf}, dtype, kInf), "");
    }
    EXPECT_EQ(ScalarFault("reduce(sum)", dtype, {kInf, -kInf}, dtype, kNan), "");
    EXPECT_EQ(ScalarFault("reduce(logsumexp)", dtype, {-kInf, -kInf}, dtype, -kInf), "");
    EXPECT_EQ(ScalarFault("reduce(logsumexp)", dtype, {-kInf, 1e30F}, dtype, 1e30F), "");
    EXPECT_EQ(ScalarFault("reduce(argmax)", dtype, {-kInf, -kInf}, kInt64, 0), "");
  }
}

TEST(Reduce, TheBiasOfFloat64IsExact) {
  EXPECT_EQ(Fault("reduce(bias)", {List(kFloat64, {0, 0, 1})}, {kFloat64, {}}, {0x1p-54}), "");
  EXPECT_EQ(
      Fault("reduce(bias)", {List(kFloat64, {1e16 + 2, 1e16 + 4, 1e16 + 8})}, {kFloat64, {}}, {-4}),
      "");
}

TEST(Reduce, WideIntegersStayExactAndThenWrap) {
  constexpr Real kMost = 0x1p63L - 1;
  EXPECT_EQ(ScalarFault("reduce(sum)", kInt64, {kMost, 1}, kInt64, -kMost - 1), "");
  EXPECT_EQ(ScalarFault("reduce(prod)", kUint64, {kMost + 2, 2}, kUint64, 2), "");
  EXPECT_EQ(ScalarFault("reduce(argmax)", kInt64, {kMost - 1, kMost}, kInt64, 1), "");
  EXPECT_EQ(ScalarFault("reduce(sum, dtype=int8)", kInt8, {100, 100, -90}, kInt8, 110), "");
}

TEST(Normalize, AZeroVectorStaysZero) {
  EXPECT_EQ(Fault("normalize(axes=[1])", {MakeTensor(kFloat32, {2, 2}, {3, -4, 0, 0})},
                  {kFloat32, {2, 2}}, {0.6L, -0.8L, 0, 0}),
            "");
}

TEST(Compare, ZeroOverZeroIsNan) {
  for (const char* op : {"cosine_similarity", "cosine_distance", "jaccard"}) {
    EXPECT_EQ(ScalarFault(Cat("compare(", op, ", @self)"), kFloat32, {0, 0}, kFloat32, kNan), "");
  }
}

}  // namespace
}  // namespace reaxis::testing
