// The text of expressions, and what is refused in them and in the steps that are built on them.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <utility>
#include <vector>

#include "tests/core/ops/outcome.h"

namespace reaxis {
namespace {

using ::testing::HasSubstr;
using TextPair = std::pair<const char*, const char*>;

TEST(Expressions, PrintWithTheParenthesesThatTheyNeed) {
  constexpr TextPair kSpellings[] = {
      {"map(((x-1)-(2-x))*(3))", "map((x - 1 - (2 - x)) * 3)"},
      {"map((-x)**2**-x - -(x**2))", "map((-x) ** 2 ** -x - -x ** 2)"},
      {"map((x**2)**3)", "map((x ** 2) ** 3)"},
      {"map(((x>0)&(x<1))|(~(x==2)^x))", "map((x > 0) & (x < 1) | ~(x == 2) ^ x)"},
      {"map((x<1)==(x>=2))", "map((x < 1) == (x >= 2))"},
      {"map((x+1)[0,...,None,::2]*(1,2))", "map((x + 1)[0, ..., None, ::2] * [1,2])"},
      {"sub( mean(x,axis=1,keepdims=True) )", "sub(mean(x, axis=1, keepdims=True))"},
      {"exp()|clip(max=1)", "exp() | clip(max=1)"},
      {"std(0, ddof=1)", "reduce(std, axes=[0], ddof=1)"},
      {"pad(1, 'edge')", "pad(widths=[[1,1]], mode=edge)"},
      {"pad(pad_width=(1,2), constant_values=-1.)", "pad(widths=[[1,2]], value=-1.0)"},
  };
  for (const auto& [written, printed] : kSpellings) {
    for (const char* text : {written, printed}) {
      const absl::StatusOr<Chain> chain = ParseChain(text);
      ASSERT_TRUE(chain.ok()) << text << ": " << chain.status();
      EXPECT_EQ(ToText(*chain), printed);
    }
  }
}

TEST(Expressions, HaveTheShapeAndDTypeOfTheirOperands) {
  constexpr TextPair kChains[] = {
      {"map(@mask)", "bool [2,3]"},
      {"map(2 * 3)", "int64 []"},
      {"map(x.shape)", "int64 [3]"},
      {"map(x * @mask[..., None])", "float32 [2,3,4]"},
      {"map(@order * [0.5, 1, 2])", "float64 [3]"},
      {"map(@waves[0])", "complex64 [3,4]"},
      {"cast(bfloat16) | map(x * 0.5 - mean(x) + @mask[0, 0])", "bfloat16 [2,3,4]"},
      {"cast(bfloat16) | map(x + cast(x, float16))", "float32 [2,3,4]"},
      {"cast(float8_e5m2) | map(argmax(exp(x), 0))", "int64 [3,4]"},
      {"cast(uint8) | sqrt()", "float16 [2,3,4]"},
      {"map(reshape(@matrix, x.shape[0], -1))", "float32 [2,6]"},
      {"map(concat(@matrix, x[0]))", "expected a tensor, written as @name"},
      {"map(concat(@same, x, axis=1) + 1)", "float32 [2,6,4]"},
      {"reduce(sum, axes=[2], mask=x > 0)", "float32 [2,3]"},
  };
  for (const auto& [chain, outputs] : kChains) {
    EXPECT_THAT(Outcome(chain), HasSubstr(outputs)) << chain;
  }
}

TEST(Expressions, AMistakeNamesTheOperatorAndTheShapes) {
  EXPECT_EQ(Outcome("a = exp(); @a | map(1 + x * @mask)"),
            "statement 2, step 1 (map): the shapes [2,3,4] and [2,3] do not broadcast; counted "
            "from the end, extents must be equal or 1 (column 27)");
  constexpr TextPair kMistakes[] = {
      {"map()", "the argument expression is missing"},
      {"map(x +)", "expected a value"},
      {"map(y)", "any tensor but x is written as @name"},
      {"map(x.T)", "a tensor has only .shape"},
      {"map(x.mean())", "did you mean 'mean(x)'?"},
      {"map(np.exp(x))", "did you mean 'exp'?"},
      {"map(sqr(x))", "did you mean 'sqrt'?"},
      {"map(nanmean(x))", "did you mean 'mean(x, skip_nan=true)'?"},
      {"map(0 < x < 1)", "write (a < b) & (b < c)"},
      {"map(x > 0 and x < 1)", "write (a) & (b)"},
      {"map(x if x else 0)", "write where("},
      {"map(not @mask)", "write ~(a)"},
      {"map(x @ @matrix)", "compare(dot, @w, axes=[-1], other_axes=[0], all_pairs=true)"},
      {"map(x@@matrix)", "there is no operator @"},
      {"map(x@matrix)", "there is no operator @"},
      {"concat(@same @same)", "expected ',' or ')'"},
      {"map(abs(x).max())", "functions go in front"},
      {"map(compare(dot, x, @same))", "as in compare(x, dot, @y)"},
      {"map(x[x > 0])", "where or mask= by a condition"},
      {"map(x >> 1)", "there are no shifts"},
      {"map(x & 1)", "& takes bool and integers, not float32"},
      {"map(-@mask)", "- does not take bool"},
      {"map(@waves + 1)", "the tensor is complex64"},
      {"map(x + 1 // 0)", "1 // 0 divides by zero"},
      {"map(x + 1.2.3)", "but found 1.2.3"},
      {"map(x[2])", "index 2 is out of range"},
      {"map(x[@order])", "an integer, start:stop:step"},
      {"map([x, x])", "a list holds only numbers"},
      {"map([[1], 2])", "they must be equal"},
      {"map([1, 2][0])", "a list is indexed only by"},
      {"map(2 ** 64)", "does not fit int64"},
      {"map(max(x, @same))", "maximum takes two operands"},
      {"map(min(x, 0.5))", "minimum takes two operands"},
      {"map(sum(x, axis=3))", "axis 3 is out of range"},
      {"map(sum(axis=0))", "the first argument of sum is a tensor here"},
      {"map(split(x, 2))", "split has several results"},
      {"sub()", "step 1 (sub): the argument x2 of sub is missing"},
      {"exp(x)", "exp takes 1 argument, the tensor among them"},
      {"clip(0, min=1)", "min is given twice"},
      {"round(0.5)", "decimals must be an integer"},
      {"cast(uint8) | add(256)", "256 does not fit uint8"},
      {"cast(uint8) | clip(256, 300)", "256 does not fit uint8"},
      {"cast(int8) | pow(-1)", "cannot be raised to a negative integer"},
  };
  for (const auto& [text, hint] : kMistakes) EXPECT_THAT(Outcome(text), HasSubstr(hint)) << text;
}

TEST(Expressions, TheDeepestOneIsTaken) {
  std::string sum = "x";
  std::string calls = "x";
  for (int level = 2; level < kMaxTermDepth; ++level) {
    sum += "+x";
    calls = Cat(level % 2 == 0 ? "exp(" : "sum(", calls, ")");
  }
  EXPECT_EQ(Outcome(Cat("map(", sum, ")")), "float32 [2,3,4]");
  EXPECT_EQ(Outcome(Cat("map(", calls, ")")), "float32 []");
}

TEST(Expressions, ALongListTakesOnlyAFewOperators) {
  const std::string list = Cat("[", Joined(std::vector<int>(20'000), ","), "]");
  EXPECT_EQ(Outcome(Cat("map(1 / (-", list, " * 2 + 3))")), "float64 [20000]");
  EXPECT_THAT(Outcome(Cat("map(", std::string(100, '-'), list, ")")),
              HasSubstr("too many operators"));
}

TEST(Steps, AMistakeSaysWhatIsValid) {
  constexpr TextPair kMistakes[] = {
      {"softmax(axis=None)", "axis=None is not taken"},
      {"softmax(dim=1)", "did you mean 'axis'?"},
      {"@waves | softmax()", "the tensor is complex64"},
      {"split()", "give a number of equal parts, or sizes"},
      {"split(0)", "there may be 1 to 1024"},
      {"split(3)", "axis 0 of shape [2,3,4] does not divide into 3 equal parts"},
      {"split(sizes=[1,2])", "must add up to 2"},
      {"split(sizes=[3,-1])", "the size -1 is negative"},
      {"split(2) | exp()", "only the last step may have several results"},
      {"a = exp(); a | exp()", "'a' is a value; write it as @a"},
      {"a = (x - 1) / 2; @a", "an expression goes in map()"},
      {"x * 2", "an expression goes in map()"},
      {"resize(64, 64)", "a list goes in brackets"},
      {"resize(scale=2)", "give the size"},
      {"resize([-1,64])", "keep the proportions"},
      {"pad()", "give one of these"},
      {"pad(1, to=4)", "give one of these"},
      {"pad([1,2,3])", "expected [before,after]"},
      {"pad([[1,1],[2,2]])", "widths has 2 items, but is for the axes [0,1,2]"},
      {"pad(-1)", "the width -1 is negative"},
      {"pad(1, center=true)", "center applies only with"},
      {"pad(1, mode=edge, value=1)", "value applies only to mode=constant"},
      {"pad(1, mode=wrap)", "choose from constant, edge, reflect"},
      {"pad(1, mode=replicate)", "did you mean 'edge'?"},
      {"pad(to=2)", "axis 1 of shape [2,3,4] is longer than 2"},
      {"pad(multiple=0)", "must be 1 or more"},
      {"pad(2 ** 62)", "overflows"},
      {"slice(:0) | pad(1, mode=edge)", "only mode=constant can pad it"},
      {"cast(uint8) | pad(1, value=-1)", "the value -1 is not one that uint8 holds"},
      {"cast(int8) | pad(1, value=nan)", "the value nan is not one that int8 holds"},
      {"crop(3)", "the size 3 does not fit axis 0 of shape [2,3,4]"},
      {"crop([1,1,1])", "axes= names others"},
      {"take(@same, axis=0)", "such as cast(@same, int64)"},
      {"sum(by=cast(x, int8), groups=2)", "for a label on each element, put reshape(-1) first"},
      {"packbits()", "put map(x > 0) before it"},
      {"unpackbits()", "unpackbits takes uint8"},
      {"cast(uint8) | unpackbits(count=33)", "has 32 bits"},
  };
  for (const auto& [text, hint] : kMistakes) EXPECT_THAT(Outcome(text), HasSubstr(hint)) << text;
}

}  // namespace
}  // namespace reaxis
