// Statements, names, comments and extents.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <utility>

#include "tests/core/ops/outcome.h"

namespace reaxis {
namespace {

using ::testing::HasSubstr;
using TextPair = std::pair<const char*, const char*>;

TEST(Programs, PrintInOneSpelling) {
  constexpr TextPair kSpellings[] = {
      {"# nothing", ""},
      {"a = permute() ; # one; two\n @a | cast(f4);", "a = permute(); @a | cast(float32)"},
      {"@a,@'b c' = reduce([min,max]); @a,@'b c',", "a, @'b c' = reduce([min,max]); @a, @'b c'"},
      {"a = @input[0, ::2]; @a", "a = @input | slice(0, ::2); @a"},
      {"rearrange('# -> ;')", "rearrange('# -> ;')"},
      {"reshape(2*3, 2**3 - 1, -7 // 2, -7 % 2, 0x10, -2**2, min(3, 4))",
       "reshape(6,7,-4,1,16,-4,3)"},
      {"reshape(x.shape[0]//(2*3), -1)", "reshape(x.shape[0] // (2 * 3), -1)"},
      {"slice(:@'a b'.shape[-1], 0)", "slice(:@'a b'.shape[-1], 0)"},
      {"repeat('a -> a b', b=(x.shape[0]))", "repeat('a -> a b', b=x.shape[0])"},
      {"concat(@layer.shape)", "concat(@'layer.shape', axis=0)"},
      {"affine(scale=-0)", "affine(scale=-0)"},
  };
  for (const auto& [written, printed] : kSpellings) {
    for (const char* text : {written, printed}) {
      const absl::StatusOr<Chain> chain = ParseChain(text);
      ASSERT_TRUE(chain.ok()) << text << ": " << chain.status();
      EXPECT_EQ(ToText(*chain), printed);
    }
  }
}

TEST(Programs, NameTheirOutputs) {
  constexpr TextPair kPrograms[] = {
      {"a = slice(0); b = @a | permute(); @b, @a, @mask",
       "b: float32 [4,3];a: float32 [3,4];mask: bool [2,3];"},
      {"a, b = reduce([min,argmin], axes=[0]); @b", "int64 [3,4]"},
      {"a, b = reduce([min,argmin])", "a: float32 [];b: int64 [];"},
      {"a = slice(0); permute()", "float32 [4,3,2]"},
      {"@matrix | concat(@matrix)", "float32 [6,4]"},
      {"slice(:1) | concat(@input)", "float32 [3,3,4]"},
  };
  for (const auto& [text, outputs] : kPrograms) EXPECT_EQ(Outcome(text), outputs) << text;
  EXPECT_EQ(Outcome("@input", {{"", {DType::kInt8, {}}}, {"input", {DType::kBool, {}}}}),
            "bool []");
}

TEST(Programs, AnyNumberMayComeFromExtents) {
  constexpr TextPair kPrograms[] = {
      {"reshape(x.shape[0] * x.shape[1], -1)", "float32 [6,4]"},
      {"reshape(-1) | reshape(@input.shape)", "float32 [2,3,4]"},
      {"slice(x.shape[0] - 1, :@mask.shape[0], ::x.shape[-1] // 2)", "float32 [2,2]"},
      {"rearrange('a b (c d) -> a b c d', d=x.shape[0])", "float32 [2,3,2,2]"},
      {"reduce(var, axes=[x.shape[0]], ddof=x.shape[2] / 8)", "float32 [2,3]"},
      {"permute(x.shape[0], 1, 0)", "float32 [4,3,2]"},
      {"stack(@self, x.shape[1])", "float32 [2,3,4,2]"},
  };
  for (const auto& [text, outputs] : kPrograms) EXPECT_EQ(Outcome(text), outputs) << text;
}

TEST(Programs, AMistakeNamesTheStatementAndThePlace) {
  EXPECT_EQ(Outcome("a = permute();\nb = @a | slice(0) | swapaxes(0,2);\n@b"),
            "statement 2, step 2 (swapaxes): axis 2 is out of range for shape [3,2]; valid are -2 "
            "to 1 (line 2, column 21)");
  EXPECT_EQ(Outcome("reshape(2, x.shape[3])"),
            "step 1 (reshape): x.shape[3] is out of range for shape [2,3,4] (column 12)");
  constexpr TextPair kMistakes[] = {
      {"a = permute(); a = permute()", "statement 2: the name 'a' is taken by an earlier value"},
      {"mask = permute()", "'mask' is taken by an input"},
      {"input = permute()", "'input' is taken by an input"},
      {"self = permute()", "taken by the tensor that enters a step"},
      {"a = @b | permute(); b = permute(); @a", "statement 1: unknown input 'b'"},
      {"first = permute(); @frist", "did you mean 'first'?"},
      {"permute(); permute()", "statement 1: its result is lost"},
      {"a = permute() b = permute()", "or ';' before another statement"},
      {"a = permute();; @a", "statement 2, step 1: expected a step"},
      {"a = reduce([min,max]); @a", "has 1 name for 2 results: min, max"},
      {"a, b = permute(); @a", "has 2 names for 1 result"},
      {"@mask, @mask", "@mask is listed twice"},
      {"@mask, @same | permute()", "expected ',' or the end of the chain"},
      {"@mask + @same", "an expression goes in map()"},
      {"a = reshape(5); @same", "cannot reshape"},
      {"p = @order | slice(::-1); permute(@p)", "the plan depends on it"},
      {"reshape(x.shape[0] / 2, -1)", "an integer, as // gives,"},
      {"reshape(4 // (x.shape[0] - 2))", "divides by zero"},
      {"reshape(2 ** 64)", "fits in 64 bits"},
      {"reshape(9 ** 9 ** 9 ** 9)", "expected an integer"},
  };
  for (const auto& [text, hint] : kMistakes) EXPECT_THAT(Outcome(text), HasSubstr(hint)) << text;
}

TEST(Programs, LengthAndDepthAreLimited) {
  const auto program = [](std::size_t statements, std::size_t steps) {
    std::string text;
    for (std::size_t i = 0; i < statements; ++i) {
      text += Cat("a", i, " = ", Joined(std::vector<std::string>(steps, "slice()"), "|"), ";");
    }
    return text;
  };
  EXPECT_EQ(Outcome(program(kMaxStatements, 4)), "float32 [2,3,4]");
  EXPECT_THAT(Outcome(program(kMaxStatements + 1, 1)), HasSubstr("at most 256 statements"));
  EXPECT_THAT(Outcome(program(17, kMaxSteps)), HasSubstr("at most 1024 steps in all"));
  for (const char* piece : {"1+", "-", "1**", "f(", "x[", "(1,"}) {
    const std::string deep = Joined(std::vector<std::string>(50'000, piece), "");
    EXPECT_THAT(Outcome("reshape(" + deep + "1)"), HasSubstr("nested too deeply")) << piece;
  }
  const std::string wide =
      "stack(" + Joined(std::vector<std::string>(1000, "x"), ",") + ")|slice(0)";
  std::string text;
  for (int i = 0; i < 70; ++i) text += Cat("a", i, " = ", wide, ";");
  EXPECT_THAT(Outcome(text), HasSubstr("at most 65536 operations"));
}

}  // namespace
}  // namespace reaxis
