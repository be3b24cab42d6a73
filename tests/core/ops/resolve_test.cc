#include "core/ops/resolve.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/base/status.h"
#include "core/ops/chain_text.h"
#include "core/tensor/dtype.h"
#include "tests/core/ops/outcome.h"

namespace reaxis {
namespace {

using ::testing::HasSubstr;
using enum DType;
using TextPair = std::pair<const char*, const char*>;

TEST(Resolve, InfersShapes) {
  constexpr TextPair kChains[] = {
      {"", "float32 [2,3,4]"},
      {"permute()", "float32 [4,3,2]"},
      {"permute(-1,0,1)", "float32 [4,2,3]"},
      {"permute(2,0,1, inverse=true)", "float32 [3,4,2]"},
      {"permute(@order)", "float32 [4,2,3]"},
      {"swapaxes(0,-2)", "float32 [3,2,4]"},
      {"moveaxis([0,1], [-1,-2])", "float32 [4,3,2]"},
      {"reshape(-1,3)", "float32 [8,3]"},
      {"slice(-1, None, ..., 1::2)", "float32 [1,3,2]"},
      {"slice(5:, -100:100, 2:0:-1)", "float32 [0,3,2]"},
      {"subtensor(-1, axes=[2,0])", "float32 [2,4]"},
      {"concat(@same, @self, axis=1)", "float32 [2,9,4]"},
      {"stack(@same, axis=-1)", "float32 [2,3,4,2]"},
      {"put(@matrix, index=-1)", "float32 [2,3,4]"},
      {"rearrange('b h (w k) -> (k b) 1 h w', k=2)", "float32 [4,1,3,2]"},
      {"rearrange('b … -> (…) b')", "float32 [12,2]"},
      {"repeat('... w -> 5 ... (w k)', k=0)", "float32 [5,2,3,0]"},
      {"reduce(sum)", "float32 []"},
      {"reduce(sum, axes=[])", "float32 [2,3,4]"},
      {"reduce(sum, axes=[-1,0], keepdims=true)", "float32 [1,3,1]"},
      {"reduce(max, 'b h (w 2) -> w () b')", "float32 [2,1,2]"},
      {"reduce(mean, axes=[1], mask=@mask, dtype=float16)", "float16 [2,4]"},
      {"reduce([max,argmax], axes=[1])", "max: float32 [2,4];argmax: int64 [2,4];"},
      {"reduce([argmax], axes=[1])", "int64 [2,4]"},
      {"compare(dot, @matrix, axes=[-1])", "float32 [2,3]"},
      {"compare(dot, @matrix, axes=[2], other_axes=[1], all_pairs=true)", "float32 [2,3,3]"},
      {"cast(uint8) | normalize(axes=[0])", "float64 [2,3,4]"},
  };
  for (const auto& [chain, outputs] : kChains) EXPECT_EQ(Outcome(chain), outputs) << chain;
}

TEST(Resolve, InfersDTypes) {
  struct Row {
    const char* chain;
    DType from_bool, from_int8, from_uint16;
  };
  constexpr Row kRows[] = {
      {"reduce(sum)", kInt64, kInt64, kUint64},
      {"reduce(prod)", kInt64, kInt64, kUint64},
      {"compare(dot, @self)", kInt64, kInt64, kUint64},
      {"reduce(min)", kBool, kInt8, kUint16},
      {"reduce(mean)", kFloat64, kFloat64, kFloat64},
      {"reduce(linf)", kFloat64, kFloat64, kFloat64},
      {"compare(hamming, @self)", kFloat64, kFloat64, kFloat64},
  };
  for (const Row& row : kRows) {
    for (const auto& [input, output] :
         {std::pair(kBool, row.from_bool), std::pair(kInt8, row.from_int8),
          std::pair(kUint16, row.from_uint16), std::pair(kBfloat16, kBfloat16)}) {
      EXPECT_EQ(Outcome(row.chain, {{"", {input, {2}}}}), Cat(output, " []")) << row.chain;
    }
  }
  EXPECT_EQ(Outcome("reduce([argmin,any,count_nonzero])"),
            "argmin: int64 [];any: bool [];count_nonzero: int64 [];");
  EXPECT_EQ(Outcome("cast(int32) | compare(dot, @same)"), "float64 []");
}

TEST(Resolve, AMistakeNamesTheStepTheValueAndTheColumn) {
  EXPECT_EQ(Outcome("cast(int8) | permute(0,1,3)"),
            "step 2 (permute): axis 3 is out of range for shape [2,3,4]; valid are -3 to 2 "
            "(column 14)");
}

TEST(Resolve, StepsThatCameWithoutTextHaveNoColumn) {
  const InputSpec input{"", {kUint8, {}}};
  EXPECT_EQ(Resolve(ChainOf({Step("swapaxes", {{"axis1", 0}, {"axis2", 0}})}), {&input, 1})
                .status()
                .message(),
            "step 1 (swapaxes): axis 0 is out of range for shape [], which has no axes");
  const Chain too_long = ChainOf(std::vector<Step>(kMaxSteps + 1, Step("permute")));
  EXPECT_THAT(Cat(Resolve(too_long, {&input, 1}).status().message()), HasSubstr("at most 64"));
}

TEST(Resolve, AMistakeSaysWhatIsValid) {
  constexpr TextPair kMistakes[] = {
      {"permute(1,0)", "have length 2, but shape [2,3,4] needs 3"},
      {"permute(0,1,-3)", "axis 0 is repeated in [0,1,-3]"},
      {"permute(@late)", "must be sent inline"},
      {"permute(@self)", "name an input"},
      {"moveaxis([0,1], 2)", "must have the same length"},
      {"reshape(5,5)", "cannot reshape [2,3,4] (24 elements) to [5,5]: that shape holds 25"},
      {"reshape(5,-1)", "24 is not a multiple of 5"},
      {"reshape(-1,-1)", "only one extent may be -1"},
      {"reshape(-2,12)", "extent -2 is negative"},
      {"reshape(4294967296,4294967296)", "overflows"},
      {"slice(2)", "index 2 is out of range for axis 0 of shape [2,3,4]; valid are -2 to 1"},
      {"slice(0,0,0,0)", "too many indices: 4"},
      {"slice(..., ...)", "only once"},
      {"slice(:, ::0)", "the step along axis 1 cannot be zero"},
      {"subtensor(6, axes=[2])", "has 6 sub-tensors"},
      {"concat(@matrix)", "@matrix is float32 [3,4] but the tensor is float32 [2,3,4]"},
      {"concat(@waves)", "the dtypes must match"},
      {"concat(@smae)", "unknown input 'smae'; did you mean 'same'?"},
      {"stack(@same, axis=4)", "valid are -4 to 3"},
      {"stack(@matrix)", "the shapes must match"},
      {"put(@matrix, index=0, axis=1)", "a slice along axis 1 has shape [2,4]"},
      {"cast(complex64) | cast(float32)", "would drop the imaginary part"},
      {"cast(complex64) | reduce(max)", "max does not take complex64"},
      {"cast(complex64) | reduce(sum, dtype=float32)", "would drop the imaginary part"},
      {"cast(uint8) | affine(scale=2)", "put cast(float32) before it"},
      {"affine()", "give scale and offset, or mean and std"},
      {"affine(scale=2, mean=1)", "not both kinds"},
      {"affine(offset=[1,2,3])", "offset has 3 values, but axis -1 of shape [2,3,4] needs 1 or 4"},
      {"reduce([])", "no reduction is named"},
      {"reduce([sum,sum])", "sum is repeated"},
      {"reduce([min,max]) | permute()", "only the last step may have several reductions"},
      {"reduce(sum, ddof=1)", "ddof applies only to var and std"},
      {"reduce(var, ddof=inf)", "must be finite"},
      {"reduce(sum, mask=@matrix)", "must match the leading extents of shape [2,3,4]"},
      {"reduce(sum, mask=@waves)", "it must be real"},
      {"reduce(sum, 'a b c -> a', axes=[0])", "a pattern or axes, not both"},
      {"reduce(sum, 'a b c -> a', keepdims=true)", "keepdims does not apply to a pattern"},
      {"slice(:0) | reduce(argmax)", "axis 0 of shape [0,3,4] is empty"},
      {"compare(dot, @mask)", "@mask has shape [2,3], which does not broadcast"},
      {"compare(dot, @waves)", "dot does not take complex64"},
      {"compare(dot, @same, other_axes=[0])", "only with all_pairs=true"},
      {"compare(dot, @matrix, axes=[1], all_pairs=true)", "have extents [3], but"},
      {"compare(dot, @same, all_pairs=true, keepdims=true)", "keepdims does not apply"},
  };
  for (const auto& [chain, hint] : kMistakes) EXPECT_THAT(Outcome(chain), HasSubstr(hint)) << chain;
}

TEST(Resolve, AMistakeInAPatternSaysWhatIsValid) {
  constexpr TextPair kMistakes[] = {
      {"rearrange('a b c')", "pattern 'a b c': there must be one '->'"},
      {"rearrange('a b c -> a b c -> c')", "there must be one '->'"},
      {"rearrange('a b -> b a')", "the left side needs rank 2, but shape [2,3,4] has rank 3"},
      {"rearrange('a b c d ... -> a b c d ...')", "needs rank 4 or more"},
      {"rearrange('a b c -> a b')", "'c' appears only on the left; only reduce removes axes"},
      {"rearrange('a b c -> a b c 2')", "'2' appears only on the right; only repeat adds axes"},
      {"rearrange('b height w -> b w hieght')", "did you mean 'height'?"},
      {"rearrange('a a c -> a c')", "'a' is repeated"},
      {"rearrange('a b ((c)) -> a b c')", "cannot be nested"},
      {"rearrange('a b (c -> a b c')", "a '(' has no ')'"},
      {"rearrange('a b c) -> a b c')", "a ')' has no '('"},
      {"rearrange('a, b, c -> a b c')", "unexpected ','"},
      {"rearrange('a b _c -> a b _c')", "may not start or end with '_'"},
      {"rearrange('a b 1 -> a b')", "axis 2 of shape [2,3,4] has extent 4, but must be 1"},
      {"rearrange('a b (c d) -> a b c d')", "the sizes of both 'c' and 'd' are unknown"},
      {"rearrange('a b (c d) -> a b c d', d=3)", "must be a multiple of 3"},
      {"rearrange('a b (c d) -> a b c d', d=-2)", "must be 0 or more"},
      {"rearrange('a b (c d) -> a b c d', d=2, d=2)", "is given twice"},
      {"rearrange('a b cols -> a b cols', col=4)", "unknown axis 'col'; did you mean 'cols'?"},
      {"repeat('a b c -> a b c k')", "the new axis 'k' needs a size"},
      {"repeat('a b c -> a b c 0')", "neither a name nor a positive"},
      {"repeat('a b c -> a b c ...')", "'...' appears only on the right"},
      {"repeat('... -> ... k', k=9223372036854775807)", "overflows"},
  };
  for (const auto& [chain, hint] : kMistakes) EXPECT_THAT(Outcome(chain), HasSubstr(hint)) << chain;
}

TEST(Resolve, NotesWhatSurprises) {
  const auto surprise = [](std::string_view text, TensorSpec spec) {
    const InputSpec input{"", std::move(spec)};
    const ResolvedStep step = Resolve(*ParseChain(text), {&input, 1})->steps[0];
    return step.surprises ? step.note : "";
  };
  EXPECT_THAT(surprise("normalize()", {kFloat32, {8, 4}}), HasSubstr("the whole tensor"));
  EXPECT_EQ(surprise("normalize()", {kFloat32, {1, 4}}), "");
  EXPECT_EQ(surprise("normalize(axes=[0,1])", {kFloat32, {8, 4}}), "");
  EXPECT_THAT(surprise("compare(hamming, @self)", {kUint8, {4}}), HasSubstr("not a count of bits"));
  EXPECT_EQ(surprise("compare(hamming, @self)", {kBool, {4}}), "");
  EXPECT_THAT(surprise("map(sqrt(x ** 2))", {kInt16, {4}}), HasSubstr("int16 wraps around"));
  EXPECT_EQ(surprise("map(x / 255 - 0.5)", {kUint8, {4}}), "");
  EXPECT_THAT(surprise("resize(64)", {kUint8, {4, 6}}), HasSubstr("gives a square"));
  EXPECT_THAT(surprise("resize([8,8])", {kUint8, {3, 9, 9}}), HasSubstr("axes=[-2,-1]"));
  EXPECT_THAT(surprise("pad(multiple=8)", {kUint8, {3, 9, 9}}), HasSubstr("pad takes the last"));
  EXPECT_THAT(surprise("crop(2)", {kUint8, {3, 9, 9}}), HasSubstr("crop takes the last"));
  EXPECT_EQ(surprise("crop(2)", {kUint8, {9, 9, 3}}), "");
  EXPECT_THAT(surprise("map(max(x, 0))", {kFloat32, {4}}), HasSubstr("maximum(x, 0) compares"));
  EXPECT_EQ(surprise("map(max(x, axis=0))", {kFloat32, {4}}), "");
}

TEST(Resolve, RankIsLimited) {
  const InputSpec highest{"", {kUint8, Shape(kMaxRank, 1)}};
  EXPECT_EQ(Outcome("permute()", {highest}), Cat(highest.spec));
  for (const char* chain : {"slice(None)", "stack(@self)", "repeat('... -> ... 2')"}) {
    EXPECT_THAT(Outcome(chain, {highest}), HasSubstr("rank 33 is above the most, 32")) << chain;
  }
  std::string axes;
  for (int axis = 0; axis < 10'000; ++axis) axes += Cat(" a", axis);
  EXPECT_THAT(Outcome(Cat("rearrange('", axes, " ->", axes, "')")), HasSubstr("at most 64 axes"));
}

TEST(Resolve, ChecksTheInputs) {
  const TensorSpec byte{kUint8, {}};
  EXPECT_THAT(Outcome("", {}), HasSubstr("there are 0 inputs"));
  EXPECT_THAT(Outcome("", std::vector<InputSpec>(kMaxInputs + 1)), HasSubstr("takes 1 to 1024"));
  EXPECT_THAT(Outcome("stack(@b)", {{"", byte}}), HasSubstr("no input was given beside the first"));
  EXPECT_THAT(Outcome("", {{"", byte}, {"", byte}}), HasSubstr("needs a name"));
  EXPECT_THAT(Outcome("", {{"", byte}, {"self", byte}}), HasSubstr("other than 'self'"));
  EXPECT_THAT(Outcome("", {{"a", byte}, {"a", byte}}), HasSubstr("0 and 1 are both named 'a'"));
  EXPECT_THAT(Outcome("", {{"", byte}, {"b", {kUint8, {-1}}}}),
              HasSubstr("input 1 (@b): shape [-1] has the negative extent -1"));
}

}  // namespace
}  // namespace reaxis
