#include "core/ops/chain_text.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <string_view>
#include <utility>

#include "core/base/text.h"
#include "tests/support/random_chain.h"

namespace reaxis::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::StartsWith;
using Words = std::vector<std::string>;
using Reals = std::vector<double>;
using TextPair = std::pair<const char*, const char*>;

// The chain as it prints, or else the message that refuses it.
std::string Reprinted(std::string_view text) {
  const absl::StatusOr<Chain> chain = ParseChain(text);
  if (chain.ok()) return ToText(*chain);
  EXPECT_EQ(chain.status().code(), absl::StatusCode::kInvalidArgument) << text;
  return std::string(chain.status().message());
}

bool ParsesTo(std::string_view text, const Step& step) {
  const absl::StatusOr<Chain> chain = ParseChain(text);
  return chain.ok() && chain->statements == ChainOf({step}).statements;
}

std::string Repeated(std::string_view text, std::size_t count) {
  std::string repeated;
  for (std::size_t i = 0; i < count; ++i) repeated += text;
  return repeated;
}

TEST(ChainText, EachArgumentReachesItsField) {
  const std::pair<const char*, Step> steps[] = {
      {"permute(1,2,0, inverse=true)",
       Step("permute", {{"axes", Indices{1, 2, 0}}, {"inverse", true}})},
      {"permute(@p)", Step("permute", {{"axes", "p"}})},
      {"swapaxes(0,2)", Step("swapaxes", {{"axis1", 0}, {"axis2", 2}})},
      {"moveaxis([0,1], [-1,0])",
       Step("moveaxis", {{"source", Indices{0, 1}}, {"destination", Indices{-1, 0}}})},
      {"reshape(2,-1)", Step("reshape", {{"shape", Indices{2, -1}}})},
      {"rearrange('(h w) -> h w', h=8)",
       Step("rearrange",
            {{"pattern", "(h w) -> h w"}, {"sizes", std::vector<AxisSize>{{"h", 8}}}})},
      {"repeat('h -> h c', c=3)",
       Step("repeat", {{"pattern", "h -> h c"}, {"sizes", std::vector<AxisSize>{{"c", 3}}}})},
      {"slice(7, 4:, ..., None, :5:-1)",
       Step("slice", {{"indices", std::vector<SliceItem>{7, SliceRange{.start = 4},
                                                         SliceMark::kEllipsis, SliceMark::kNewAxis,
                                                         SliceRange{.stop = 5, .step = -1}}}})},
      {"subtensor(5, axes=[1,2])", Step("subtensor", {{"index", 5}, {"axes", Indices{1, 2}}})},
      {"concat(@b, @c, axis=1)", Step("concat", {{"tensors", Words{"b", "c"}}, {"axis", 1}})},
      {"stack(@b, axis=-1)", Step("stack", {{"tensors", Words{"b"}}, {"axis", -1}})},
      {"put(@b, index=2, axis=1)", Step("put", {{"value", "b"}, {"index", 2}, {"axis", 1}})},
      {"cast(int16, round=nearest)",
       Step("cast", {{"dtype", DType::kInt16}, {"round", "nearest"}})},
      {"affine(scale=1/4, offset=[1,2], axis=0)",
       Step("affine", {{"scale", Reals{0.25}}, {"offset", Reals{1, 2}}, {"axis", 0}})},
      {"affine(mean=3, std=4)", Step("affine", {{"mean", Reals{3}}, {"std", Reals{4}}})},
      {"normalize(axes=[-1])", Step("normalize", {{"axes", Indices{-1}}})},
      {"reduce([max,var], axes=[1], ddof=1, mask=@m, dtype=int8, keepdims=true)",
       Step("reduce", {{"op", Words{"max", "var"}},
                       {"axes", Indices{1}},
                       {"keepdims", true},
                       {"ddof", 1.0},
                       {"mask", "m"},
                       {"dtype", DType::kInt8}})},
      {"compare(jaccard, @y, axes=[1], other_axes=[0], all_pairs=true)",
       Step("compare", {{"op", "jaccard"},
                        {"other", "y"},
                        {"axes", Indices{1}},
                        {"other_axes", Indices{0}},
                        {"all_pairs", true}})},
  };
  for (const auto& [text, step] : steps) EXPECT_TRUE(ParsesTo(text, step)) << text;
}

TEST(ChainText, NoAxesDiffersFromAnEmptyList) {
  const Step all("reduce", {{"op", Words{"sum"}}});
  const Step none("reduce", {{"op", Words{"sum"}}, {"axes", Indices{}}});
  EXPECT_TRUE(ParsesTo("reduce(sum)", all));
  EXPECT_TRUE(ParsesTo("reduce(sum, axes=[])", none));
  EXPECT_FALSE(all == none);
}

TEST(ChainText, TakesPythonsSpellingsAndPrintsOne) {
  constexpr TextPair kSpellings[] = {
      {"", ""},
      {" \n\t", ""},
      {" permute ( 2 , 0 , 1 , )\n|permute()", "permute(2,0,1) | permute()"},
      {"permute([1,0])", "permute(1,0)"},
      {"permute(axes=(1,0), inverse=True)", "permute(1,0, inverse=true)"},
      {"permute(None, inverse=False)", "permute()"},
      {"swapaxes(axis2=1, axis1=+2)", "swapaxes(2,1)"},
      {"moveaxis([0], (1,))", "moveaxis(0,1)"},
      {"reshape((1_000, -1))", "reshape(1000,-1)"},
      {"reshape([])", "reshape()"},
      {R"(rearrange("a b -> b a"))", "rearrange('a b -> b a')"},
      {"slice(None:None:2, ::, Ellipsis, np.newaxis)", "slice(::2, :, ..., None)"},
      {"slice(::-9223372036854775808)", "slice(::-9223372036854775808)"},
      {"concat([@a, @b], 1)", "concat(@a, @b, axis=1)"},
      {"stack(@model.weight, @'a b', @\"it's\")",
       R"(stack(@'model.weight', @'a b', @'it\'s', axis=0))"},
      {"put(@b, 2)", "put(@b, index=2, axis=0)"},
      {"cast(torch.half)", "cast(float16)"},
      {"cast('BF16')", "cast(bfloat16)"},
      {"cast(dtype=np.uint8, round=toward_zero)", "cast(uint8)"},
      {"affine(1/8, -.5e1)", "affine(scale=0.125, offset=-5)"},
      {"affine(scale=0.1, offset=[inf,-inf,nan])",
       "affine(scale=0.1, offset=[inf,-inf,nan], axis=-1)"},
      {"normalize(axis=-1)", "normalize(axes=[-1])"},
      {"reduce('sum', 0)", "reduce(sum, axes=[0])"},
      {"reduce(sum, axis=None, keepdims=1, skip_nan=0)", "reduce(sum, keepdims=true)"},
      {"reduce(max, '(a mask) -> a', 'mask'=2)", "reduce(max, '(a mask) -> a', 'mask'=2)"},
      {"compare(dot, @self, (0,1))", "compare(dot, @self, axes=[0,1])"},
  };
  for (const auto& [written, printed] : kSpellings) {
    EXPECT_EQ(Reprinted(written), printed);
    EXPECT_EQ(Reprinted(printed), printed);
  }
}

TEST(ChainText, RandomChainsSurvivePrintingAndParsing) {
  for (int seed = 0; seed < 2000; ++seed) {
    Random random(seed);
    const Chain chain = RandomCase(random, 24, 6).chain;
    const std::string text = ToText(chain);
    const absl::StatusOr<Chain> parsed = ParseChain(text);
    ASSERT_TRUE(parsed.ok()) << text << ": " << parsed.status();
    ASSERT_TRUE(parsed->statements == chain.statements) << text;
    ASSERT_EQ(ToText(*parsed), text);
  }
}

TEST(ChainText, AnyByteSurvivesInAName) {
  for (int code = 0; code < 256; ++code) {
    const Step step =
        Step("put", {{"value", std::string{'a', static_cast<char>(code), 'b'}}, {"index", 0}});
    EXPECT_TRUE(ParsesTo(ToText(step), step)) << code;
  }
}

TEST(ChainText, AMistakeNamesTheStepTheValueAndTheColumn) {
  constexpr TextPair kMistakes[] = {
      {"permute(1,0) | reduce(sum, axes=[0,@x])",
       "step 2 (reduce): expected an integer for axes but found @x (column 36)"},
      {"permute(1,0",
       "step 1 (permute): expected ',' or ')' but found the end of the text (column 12)"},
      {"permute(1.5)", "step 1 (permute): expected an integer for axes but found 1.5 (column 9)"},
      {"permute() permute()",
       "step 1 (permute): expected '|' or the end of the chain but found 'permute()' (column 11)"},
      {"permute() |",
       "step 2: expected a step, such as permute(1,0), but found the end of the text (column 12)"},
      {"swapaxes(0)", "step 1 (swapaxes): the argument axis2 is missing (column 11)"},
      {"swapaxes(0,1,2)",
       "step 1 (swapaxes): unexpected argument 2; the step takes axis1, axis2 (column 14)"},
      {"reduce(sum, 0, axis=1)", "step 1 (reduce): axes is given twice (column 16)"},
      {"rearrange('a -> a)",
       "step 1 (rearrange): the string 'a -> a) has no closing quote (column 11)"},
  };
  for (const auto& [text, message] : kMistakes) EXPECT_EQ(Reprinted(text), message);
}

TEST(ChainText, AMistakeSaysWhatIsValid) {
  constexpr TextPair kMistakes[] = {
      {"permute", "expected '('"},
      {"permute(9223372036854775808)", "fits in 64 bits"},
      {"permute(inverse=yes)", "expected true or false for inverse but found yes"},
      {"reduce(sum, axes=0,1)", "a list is written in brackets"},
      {"reduce(sum, axes=[None])", "cannot hold None"},
      {"reduce(sum, axes=[[0]])", "expected an integer for axes but found [0]"},
      {"reduce(mode)", "unknown reduction 'mode'"},
      {"reduce(kurtosis)", "choose from sum, mean, prod"},
      {"reduce(sum, mask=m)", "written as @name"},
      {"concat(@ b)", "right after '@'"},
      {"rearrange(a)", "some text in quotes"},
      {"slice([0,1])", "an integer, start:stop:step, ... or None"},
      {"slice(1:2:3:4)", "expected ',' or ')'"},
      {"affine(scale=1/0)", "divides by zero"},
      {"affine(scale=[])", "at least one number"},
      {"cast(float)", "write float32 or float64"},
      {"cast(float16, round=toward_zero)", "only to a cast to an integer"},
  };
  for (const auto& [text, hint] : kMistakes) {
    EXPECT_THAT(Reprinted(text), ::testing::AllOf(StartsWith("step 1"), HasSubstr(hint)));
  }
}

TEST(ChainText, AMisspeltNameGetsTheNearest) {
  constexpr TextPair kMisspellings[] = {
      {"premute(1,0)", "permute"},
      {"Reshape(2)", "reshape"},
      {"maen(axes=[0])", "mean"},
      {"dot(@y)", "compare(dot, @other)"},
      {"reduce(maen)", "mean"},
      {"reduce(sum, keepdim=true)", "keepdims"},
      {"compare(euclidian, @y)", "euclidean"},
      {"cast(flaot32)", "float32"},
      {"cast(int8, round=nearst)", "nearest"},
  };
  for (const auto& [text, nearest] : kMisspellings) {
    EXPECT_THAT(Reprinted(text), HasSubstr(Cat("; did you mean '", nearest, "'?")));
  }
}

TEST(ChainText, LengthIsLimited) {
  const std::string most_steps = Repeated("permute() | ", kMaxSteps - 1) + "permute()";
  EXPECT_EQ(Reprinted(most_steps), most_steps);
  EXPECT_THAT(Reprinted(most_steps + "| permute()"), HasSubstr("at most 64 steps"));
  EXPECT_EQ(Reprinted(std::string(kMaxChainBytes, ' ')), "");
  EXPECT_THAT(Reprinted(std::string(kMaxChainBytes + 1, ' ')), HasSubstr("too long"));
  EXPECT_THAT(Reprinted("permute(" + Repeated("0,", 5000) + ")"), HasSubstr("at most 2048"));
}

TEST(ChainText, DepthIsLimited) {
  for (const char* opener : {"[", "("}) {
    EXPECT_THAT(Reprinted("permute(" + Repeated(opener, 200'000)), HasSubstr("nested too deeply"));
  }
}

TEST(ChainText, MessagesAreShortAndPrintable) {
  const std::string junk = Repeated("x\xff", 50'000);
  for (const std::string& text : {junk + "()", "cast(" + junk + ")", "permute(" + junk + "=1)",
                                  "reduce('\x1b[2J\n" + junk + "')", "reshape('" + junk}) {
    const std::string message = Reprinted(text);
    EXPECT_THAT(message, StartsWith("step 1"));
    EXPECT_EQ(Printable(message, 1000), message);
  }
}

}  // namespace
}  // namespace reaxis::testing
