// A suggestion is made only when it means what the user meant.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <string_view>
#include <utility>

#include "core/ops/chain_text.h"
#include "core/ops/resolve.h"

namespace reaxis {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

std::string Refusal(std::string_view text) { return Cat(ParseChain(text).status().message()); }

TEST(Suggestions, AnotherLibrarysNameGetsItsEquivalent) {
  constexpr std::pair<const char*, const char*> kNames[] = {
      {"transpose(0,1)", "NumPy's and ONNX's transpose is permute(1,0), and PyTorch's is swapaxes"},
      {"np.moveaxis(0,1)", "'moveaxis'"},
      {"movedim(0,1)", "'moveaxis'"},
      {"astype(f4)", "'cast'"},
      {"hstack(@b)", "concat(@other, axis=1)"},
      {"flatten()", "reshape(x.shape[0], -1)"},
      {"squeeze()", "as in slice(:, 0)"},
      {"Gather(@i)", "PyTorch's gather is take_along_axis, and ONNX's is take"},
      {"ReduceLogSumExp()", "'reduce(logsumexp)'"},
      {"nanmax()", "'reduce(max, skip_nan=true)'"},
      {"relu()", "'map(maximum(x, 0))'"},
      {"softmin()", "'map(-x) | softmax()'"},
      {"reduce(nanmean)", "'reduce(mean, skip_nan=true)'"},
      {"reduce(nanargmax)", "'reduce(argmax, skip_nan=true)'"},
      {"reduce(amax)", "'max'"},
      {"reduce(norm)", "'l2'"},
      {"reduce(count)", "what is not NaN"},
      {"reduce(rms)", "sqrt(mean(x * x))"},
      {"reduce(ptp)", "max(x) - min(x)"},
      {"compare(cityblock, @y)", "'manhattan'"},
      {"compare(cosine, @y)", "SciPy's cosine is cosine_distance"},
      {"reduce(sum, dim=1)", "'axes'"},
      {"concat(@b, dim=1)", "'axis'"},
      {"swapaxes(dim0=0, dim1=1)", "'axis1'"},
      {"reduce(var, correction=1)", "'ddof'"},
      {"reduce(sum, where=@m)", "lines up with the leading axes"},
      {"normalize(mean=1, std=2)", "affine takes mean and std"},
      {"cast(float8)", "float8_e4m3fn or float8_e5m2"},
      {"cast(FLOAT8E4M3FN)", "'float8_e4m3fn'"},
  };
  for (const auto& [text, hint] : kNames) EXPECT_THAT(Refusal(text), HasSubstr(hint)) << text;
}

TEST(Suggestions, ANameThatOnlyLooksLikeOursGetsNone) {
  for (const char* text : {"reduce(mad)",
                           "reduce(mode)",
                           "reduce(gmean)",
                           "reduce(cummax)",
                           "reduce(l3)",
                           "reduce(sem)",
                           "reduce(fmax)",
                           "unstack()",
                           "unfold(0)",
                           "asin()",
                           "sinh()",
                           "expm1()",
                           "logit()",
                           "cumprod()",
                           "compare(sqeuclidean, @y)",
                           "compare(hausdorff, @y)",
                           "cast(int4)",
                           "cast(uint4)",
                           "cast(float128)",
                           "cast(complex32)",
                           "cast(qint8)",
                           "cast(float8_e4m3fnuz)",
                           "reduce(sum, out=@y)",
                           "affine(axes3=1)"}) {
    EXPECT_THAT(Refusal(text),
                ::testing::AllOf(HasSubstr("unknown"), Not(HasSubstr("did you mean"))))
        << text;
  }
}

TEST(Suggestions, WhatIsSuggestedRuns) {
  for (const char* name :
       {"relu",    "silu",   "rsqrt",    "trunc", "nan_to_num",        "layer_norm", "softmin",
        "ravel",   "mT",     "fliplr",   "tile",  "repeat_interleave", "expand",     "half",
        "hsplit",  "nanstd", "ReduceL2", "msort", "lp_normalization",  "rot90",      "diff",
        "one_hot", "fillna", "len"}) {
    const std::string refusal = Refusal(Cat(name, "()"));
    const std::size_t start = refusal.find("mean '") + 6;
    const std::string ours = refusal.substr(start, refusal.rfind("'?") - start);
    const InputSpec input{"", {DType::kFloat32, {4, 6}}};
    const absl::StatusOr<Chain> chain = ParseChain(ours);
    ASSERT_TRUE(chain.ok()) << refusal;
    EXPECT_TRUE(Resolve(*chain, {&input, 1}).ok()) << refusal;
  }
}

TEST(Suggestions, TwoNamesThatAreEquallyNearGetNone) {
  constexpr std::string_view kNames[] = {"left", "lift", "height"};
  EXPECT_EQ(Suggestion("lft", kNames), "");
  EXPECT_EQ(Suggestion("hieght", kNames), "; did you mean 'height'?");
}

}  // namespace
}  // namespace reaxis
