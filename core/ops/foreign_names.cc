#include "core/ops/foreign_names.h"

#include <algorithm>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "core/base/text.h"
#include "core/ops/reductions.h"

namespace reaxis {
namespace {

struct Translation {
  std::string_view theirs;  // Names as Plain leaves them, with spaces between.
  std::string_view ours;    // What to write instead.
  std::string_view advice;  // In place of `ours`, where one answer would mislead.
};

constexpr Translation kSteps[] = {
    {"transpose", "",
     "NumPy's and ONNX's transpose is permute(1,0), and PyTorch's is swapaxes(0,1)"},
    {"t permutedims", "permute"},
    {"swapdims", "swapaxes"},
    {"mt matrixtranspose", "swapaxes(-1,-2)"},
    {"movedim", "moveaxis"},
    {"astype to type", "cast"},
    {"float", "cast(float32)"},
    {"half", "cast(float16)"},
    {"double", "cast(float64)"},
    {"long", "cast(int64)"},
    {"concatenate cat", "concat"},
    {"hstack", "", "that is concat(@other, axis=1), or axis=0 for vectors"},
    {"vstack rowstack", "", "that is concat(@other, axis=0), or stack(@other) for vectors"},
    {"dstack", "", "that is concat(@other, axis=2), or stack(@other, axis=2) for matrices"},
    {"view unflatten", "reshape"},
    {"ravel", "reshape(-1)"},
    {"flatten", "", "reshape(-1) merges all axes, and reshape(x.shape[0], -1) all but the first"},
    {"tile", "repeat('... w -> ... (2 w)')"},
    {"repeatinterleave", "repeat('... w -> ... (w 2)')"},
    {"expand broadcastto", "repeat('... -> 3 ...')"},
    {"flip", "", "slice reverses each axis where it has ::-1, the last in slice(..., ::-1)"},
    {"flipud", "slice(::-1)"},
    {"fliplr", "slice(:, ::-1)"},
    {"rot90", "swapaxes(0,1) | slice(::-1)"},
    {"squeeze", "", "slice drops an axis where it has an integer, as in slice(:, 0)"},
    {"unsqueeze expanddims", "", "slice adds an axis where it has None, as in slice(:, None)"},
    {"narrow select", "slice"},
    {"pixelshuffle depthtospace pixelunshuffle spacetodepth", "rearrange"},
    {"maxpool maxpool2d", "reduce(max, '... (h 2) (w 2) -> ... h w')"},
    {"averagepool avgpool2d", "reduce(mean, '... (h 2) (w 2) -> ... h w')"},
    {"globalaveragepool", "reduce(mean, axes=[2,3], keepdims=true)"},
    {"globalmaxpool", "reduce(max, axes=[2,3], keepdims=true)"},
    {"lpnormalization", "normalize(axes=[-1])"},
    {"matmul mm gemm", "compare(dot, @other, axes=[-1], other_axes=[0], all_pairs=true)"},
    {"linear inner", "compare(dot, @other, axes=[-1], all_pairs=true)"},
    {"tensordot", "compare(dot, @other, axes=, other_axes=, all_pairs=true)"},
    {"cdist", "compare(euclidean, @other, axes=[-1], all_pairs=true)"},
    {"gather", "", "PyTorch's gather is take_along_axis, and ONNX's is take"},
    {"gatherelements takealongdim", "take_along_axis"},
    {"indexselect", "take"},
    {"chunk arraysplit tensorsplit", "split"},
    {"hsplit", "split(2, axis=1)"},
    {"vsplit", "split(2, axis=0)"},
    {"dsplit", "split(2, axis=2)"},
    {"centercrop", "crop"},
    {"interpolate upsample", "resize([224,224], axes=[-2,-1], like=opencv)"},
    {"rescale resample zoom thumbnail imresize", "resize"},
    {"letterbox", "resize(longest=640, like=opencv) | pad(to=[640,640], center=true, value=114)"},
    {"convert torgb", "rgb()"},
    {"cvtcolor", "", "slice(..., ::-1) swaps RGB and BGR, and rgb() makes three channels of any"},
    {"totensor", "cast(float32) | div(255) | permute(2,0,1)"},
    {"batchednms nonmaxsuppression nmsboxes", "nms(@scores, classes=@labels)"},
    {"bincount histogram histc", "",
     "reduce(count_nonzero, by=@labels, groups=n) counts for each label from 0 to n - 1"},
    {"msort", "sort(axis=0)"},
    {"cumulativesum", "cumsum"},
    {"softmin", "map(-x) | softmax()"},
    {"layernorm layernormalization",
     "map((x - mean(x, -1, keepdims=true)) / sqrt(var(x, -1, keepdims=true) + 1e-5))"},
};

// These are steps too.
constexpr Translation kFunctions[] = {
    {"clamp", "clip"}, {"clampmin", "maximum"}, {"clampmax", "minimum"}, {"rint around", "round"},
    {"fabs", "abs"},   {"sgn", "sign"},         {"expit", "sigmoid"},    {"ln", "log"},
};

// Each is an expression.
constexpr Translation kExpressions[] = {
    {"relu", "maximum(x, 0)"},
    {"silu swish", "x * sigmoid(x)"},
    {"neg negative", "-x"},
    {"radians deg2rad", "x * (pi / 180)"},
    {"degrees rad2deg", "x * (180 / pi)"},
    {"square", "x * x"},
    {"reciprocal", "1 / x"},
    {"rsqrt", "1 / sqrt(x)"},
    {"exp2", "2 ** x"},
    {"tan", "sin(x) / cos(x)"},
    {"trunc fix", "where(x < 0, ceil(x), floor(x))"},
    {"isinf", "abs(x) == inf"},
    {"nantonum fillna", "where(isnan(x), 0, x)"},
    {"diff", "x[..., 1:] - x[..., :-1]"},
    {"onehot", "x[..., None] == [0,1,2]"},
    {"len", "x.shape[0]"},
    {"maskedfill", "where(@mask, 0, x)"},
    {"floordivide floordiv", "x // @other"},
    {"mod remainder", "x % @other"},
    {"equal eq", "x == @other"},
    {"notequal ne", "x != @other"},
    {"less lt", "x < @other"},
    {"lessequal lessorequal le", "x <= @other"},
    {"greater gt", "x > @other"},
    {"greaterequal greaterorequal ge", "x >= @other"},
    {"and bitwiseand", "x & @other"},
    {"or bitwiseor", "x | @other"},
    {"xor bitwisexor", "x ^ @other"},
    {"invert bitwisenot", "~x"},
    {"not logicalnot", "x == 0"},
    {"logicaland", "(x != 0) & (@other != 0)"},
    {"logicalor", "(x != 0) | (@other != 0)"},
};

constexpr Translation kForeignReductions[] = {
    {"amax maximum", "max"},
    {"amin minimum", "min"},
    {"aminmax minmax", "[min,max]"},
    {"average avg", "mean"},
    {"product", "prod"},
    {"count", "", "count_nonzero counts what is not 0, and map(sum(~isnan(x))) what is not NaN"},
    {"variance", "var"},
    {"stdev stddev", "std"},
    {"norm vectornorm", "l2"},
    {"percentile", "", "that is quantile, with q from 0 to 1"},
    {"ptp", "", "that is map(max(x) - min(x))"},
    {"rms", "", "that is map(sqrt(mean(x * x)))"},
    {"sumsquare", "", "that is map(sum(x * x))"},
};

constexpr Translation kForeignComparisons[] = {
    {"cosine", "", "SciPy's cosine is cosine_distance, and PyTorch's is cosine_similarity"},
    {"cityblock l1", "manhattan"},
    {"l2 pairwisedistance", "euclidean"},
    {"inner innerproduct vecdot vdot", "dot"},
};

// Names that are one letter from one of ours and have no equivalent.
constexpr std::string_view kLookalikes =
    "acos asin atanh sinh cosh sinc signbit expm logit fmax fmin fmod fmean gmean hmean cummax "
    "cummin unstack mode nexp ldexp frexp exp1 rand lsum ssum ddot idiv rsub pdist addr addmm "
    "addmv isin isnat spit unpad unfold argwhere sqeuclidean seuclidean";

struct ArgumentTranslation {
  std::string_view theirs;
  // The parameters that may stand for it, if the step has one of them.
  std::string_view parameters;
  std::string_view advice;
  std::string_view step;  // Empty for any.
};

constexpr ArgumentTranslation kArguments[] = {
    {"mean std", "", "normalize divides by the L2 norm; affine takes mean and std", "normalize"},
    {"p ord", "", "normalize divides by the L2 norm only", "normalize"},
    {"scale scalefactor fx fy", "", "give the size, as in [2 * x.shape[0], 2 * x.shape[1]]",
     "resize"},
    {"width height dsize", "", "give [height,width], or shortest= or longest=", "resize"},
    {"antialias", "", "like=pillow is antialiased, and like=opencv is not", "resize"},
    {"interpolation resample", "method"},
    {"iouthreshold", "iou"},
    {"scorethreshold conf", "min_score"},
    {"dim dims axis axes", "axes axis"},
    {"perm", "axes"},
    {"dim0 axis0", "axis1"},
    {"dim1", "axis2"},
    {"newshape size", "shape"},
    {"to type", "dtype"},
    {"keepdim", "keepdims"},
    {"correction", "ddof"},
    {"unbiased", "ddof", "ddof=1 gives the unbiased variance"},
    {"skipna ignorenan", "skip_nan"},
    {"where", "mask", "mask= does that, but lines up with the leading axes"},
    {"bias shift", "offset"},
    {"reverse", "descending"},
    {"constantvalue fill", "value"},
    {"index", "indices"},
    {"sections chunks", "parts"},
};

// Without its module, its case and its underscores, so that F.log_softmax and LogSoftmax agree.
std::string Plain(std::string_view name) {
  std::string plain = absl::AsciiStrToLower(ToAbsl(name.substr(name.rfind('.') + 1)));
  std::erase(plain, '_');
  return plain;
}

std::vector<std::string> Words(std::string_view text) {
  return absl::StrSplit(ToAbsl(text), ' ', absl::SkipEmpty());
}

std::string Instead(std::string_view ours) { return Cat("; did you mean '", ours, "'?"); }

// What stands before and after `ours` makes it fit the place where the name was written.
std::optional<std::string> LookUp(std::span<const Translation> table, std::string_view plain,
                                  std::string_view before = "", std::string_view after = "") {
  for (const Translation& row : table) {
    if (!IsAmong(plain, row.theirs)) continue;
    return row.ours.empty() ? Cat("; ", row.advice) : Instead(Cat(before, row.ours, after));
  }
  return std::nullopt;
}

std::optional<std::string_view> Match(std::string_view plain,
                                      std::span<const std::string_view> names) {
  const auto found = std::ranges::find(names, plain, Plain);
  return found == names.end() ? std::nullopt : std::optional(*found);
}

// ONNX writes ReduceSum, and NumPy nansum.
std::optional<std::string> TranslateReduction(std::string_view kind, std::string_view plain,
                                              std::span<const std::string_view> names) {
  const std::string_view before = kind == "step" ? "reduce(" : "";
  const std::string_view after = kind == "step" ? ")" : "";
  if (plain.starts_with("nan")) {
    const auto op = Match(plain.substr(3), names);
    if (!op) return std::nullopt;
    return Instead(kind == "function" ? Cat(*op, "(x, skip_nan=true)")
                                      : Cat("reduce(", *op, ", skip_nan=true)"));
  }
  if (plain.starts_with("reduce")) plain.remove_prefix(std::string_view("reduce").size());
  if (const auto op = Match(plain, names)) return Instead(Cat(before, *op, after));
  return LookUp(kForeignReductions, plain, before, after);
}

}  // namespace

bool IsAmong(std::string_view word, std::string_view words) {
  return std::ranges::count(Words(words), word) > 0;
}

std::optional<std::string> Translate(std::string_view kind, std::string_view name,
                                     std::span<const std::string_view> valid) {
  const bool called = kind == "step" || kind == "function";
  if (kind == "mode" && name == "replicate") return Instead("edge");
  if (!called && kind != "reduction" && kind != "comparison") return std::nullopt;
  const std::string plain = Plain(name);
  if (const auto ours = Match(plain, valid)) {
    return Instead(kind == "function" && name.starts_with("x.") ? Cat(*ours, "(x)") : Cat(*ours));
  }
  std::optional<std::string> hint;
  if (called) {
    const bool is_step = kind == "step";
    hint = LookUp(kSteps, plain);
    if (!hint) hint = LookUp(kFunctions, plain);
    if (!hint) hint = LookUp(kExpressions, plain, is_step ? "map(" : "", is_step ? ")" : "");
    if (const auto op = Match(plain, CompareOpNames())) {
      hint = Instead(Cat("compare(", is_step ? "" : "x, ", *op, ", @other)"));
    }
  }
  if (!hint) {
    hint = kind == "comparison" ? LookUp(kForeignComparisons, plain)
                                : TranslateReduction(kind, plain, valid);
  }
  return !hint && IsAmong(plain, kLookalikes) ? "" : hint;
}

std::optional<std::string> TranslateArgument(std::string_view step, std::string_view name,
                                             std::span<const std::string_view> valid) {
  const std::string plain = Plain(name);
  for (const ArgumentTranslation& row : kArguments) {
    if (!IsAmong(plain, row.theirs) || (!row.step.empty() && row.step != step)) continue;
    const std::vector<std::string> parameters = Words(row.parameters);
    const auto ours = std::ranges::find_first_of(parameters, valid);
    if (ours == parameters.end() && row.step.empty()) return "";
    return row.advice.empty() ? Instead(*ours) : Cat("; ", row.advice);
  }
  return std::nullopt;
}

}  // namespace reaxis
