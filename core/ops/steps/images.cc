// The steps for images: resize and rgb before a model, and nms after it.
#include <algorithm>
#include <cmath>
#include <utility>

#include "core/ops/checks.h"
#include "core/ops/indices.h"
#include "core/ops/lowering.h"
#include "core/ops/order.h"
#include "core/tensor/box.h"
#include "core/tensor/dtype.h"

namespace reaxis {
namespace {

using enum Parameter::Type;
using enum Parameter::Passing;
using Method = Resampling::Method;

// The taps of one result have to be in memory together, as do the boxes that nms keeps.
constexpr Index kMostTapsOfResult = Index{1} << 21;
constexpr Index kMostKeptBoxes = Index{1} << 20;
// A longer sum in float32 could be wrong in its fourth digit.
constexpr Index kMostTapsInFloat32 = 1024;

struct ResizedAxis {
  DimensionIndex axis;
  Resampling resampling;
};

// The extents that `shortest` or `longest` asks for.
Indices Proportional(const Indices& extents, Index goal, bool is_shortest) {
  const Index measured = is_shortest ? std::ranges::min(extents) : std::ranges::max(extents);
  Indices sizes;
  for (const Index extent : extents) {
    // Each is rounded as the library that made the rule does it.
    const double size = is_shortest ? std::floor(static_cast<double>(goal) * extent / measured)
                                    : std::nearbyint(static_cast<double>(goal) / measured * extent);
    sizes.push_back(extent == measured ? goal : static_cast<Index>(std::clamp(size, 1.0, 0x1p62)));
  }
  return sizes;
}

absl::StatusOr<Indices> NewExtents(const Step& step, const Indices& axes, const Shape& shape) {
  if (step.Has("size") + step.Has("shortest") + step.Has("longest") != 1) {
    return Invalid("give one of these: a size such as [224,224], shortest= or longest=");
  }
  if (axes.empty() || axes.size() > 3) {
    return Invalid("give one to three axes of shape ", shape, ", not ", axes);
  }
  for (const Index axis : axes) {
    if (shape[axis] == 0) return Invalid("axis ", axis, " of shape ", shape, " is empty");
  }
  if (step.Has("size")) return OneForEachAxis<Indices>(step, "size", axes);
  const bool is_shortest = step.Has("shortest");
  return Proportional(Pick(shape, axes), step.Get<Index>(is_shortest ? "shortest" : "longest"),
                      is_shortest);
}

// The axes that change, from the last to the first.
absl::StatusOr<std::vector<ResizedAxis>> ResizedAxes(const Step& step, Lowering& lowering) {
  const Shape& shape = lowering.x().shape();
  REAXIS_ASSIGN_OR_RETURN(const Indices axes, AxesOfImage(step, lowering));
  REAXIS_ASSIGN_OR_RETURN(const Indices sizes, NewExtents(step, axes, shape));
  const auto& methods = step.definition().parameters[2].choices;
  Resampling resampling{static_cast<Method>(
      std::ranges::find(methods, step.Get<std::string>("method")) - methods.begin())};
  if (step.Get<std::string>("like") == "opencv") {
    resampling.like = Resampling::Library::kOpenCv;
    const bool only_shrinks = std::ranges::equal(sizes, Pick(shape, axes), std::less_equal());
    if (resampling.method == Method::kArea && !only_shrinks) {
      resampling.method = Method::kEnlargingArea;
    }
  }
  std::vector<ResizedAxis> resized;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    resampling.from = shape[axes[i]];
    resampling.to = sizes[i];
    if (resampling.to < 1) {
      return Invalid("the size ", resampling.to, " must be 1 or more",
                     resampling.to == -1 ? "; shortest= and longest= keep the proportions" : "");
    }
    if (resampling.to == resampling.from) continue;
    if (std::max(resampling.from, resampling.to) > kLongestResizedAxis) {
      return Invalid("axis ", axes[i], " would go from ", resampling.from, " to ", resampling.to,
                     ", but the most is ", kLongestResizedAxis);
    }
    if (MostTaps(resampling) > kMostTapsOfResult) {
      return Invalid("from ", resampling.from, " to ", resampling.to, " on axis ", axes[i],
                     ", each element would be made from more than ", kMostTapsOfResult,
                     " others; resize in two steps, or use reduce(mean)");
    }
    resized.push_back({static_cast<DimensionIndex>(axes[i]), resampling});
  }
  std::ranges::sort(resized, std::greater(), &ResizedAxis::axis);
  return resized;
}

// Pillow rounds to bytes after each axis, so its order shows. It takes the width first, unless the
// image is very narrow and gets shorter.
void OrderLikePillow(std::vector<ResizedAxis>& resized) {
  if (resized.size() != 2) return;
  const Resampling& width = resized[0].resampling;
  const Resampling& height = resized[1].resampling;
  if (height.from > 100 * width.from && height.to < height.from) std::ranges::reverse(resized);
}

// Outer axes are the cheapest to resample, so the inner ones get their turn when the tensor is
// smallest.
void OrderForSpeed(std::vector<ResizedAxis>& resized) {
  std::ranges::sort(resized, {}, [](const ResizedAxis& each) {
    const bool grows = each.resampling.to > each.resampling.from;
    return std::pair(grows, grows ? -each.axis : each.axis);
  });
}

// The dtype that the elements have between two axes.
DType Carrier(DType dtype, const std::vector<ResizedAxis>& resized) {
  const Resampling& any = resized[0].resampling;
  if (any.method == Method::kNearest) return dtype;
  if (dtype == DType::kUint8 && any.like == Resampling::Library::kPillow) return dtype;
  const bool is_short = std::ranges::all_of(resized, [](const ResizedAxis& each) {
    return MostTaps(each.resampling) <= kMostTapsInFloat32;
  });
  return is_short && Holds(DType::kFloat32, dtype) ? DType::kFloat32 : DType::kFloat64;
}

absl::StatusOr<Results> LowerResize(const Step& step, Lowering& lowering) {
  Value x = lowering.x();
  const DType dtype = x.dtype();
  REAXIS_RETURN_IF_ERROR(CheckReal(dtype));
  REAXIS_ASSIGN_OR_RETURN(std::vector<ResizedAxis> resized, ResizedAxes(step, lowering));
  if (!step.Has("axes") && step.Get<Indices>("size").size() == 1 && x.rank() > 1) {
    lowering.NoteSurprise("resize to one size gives a square; shortest= keeps the proportions");
  }
  if (resized.empty()) return x;

  const DType carrier = Carrier(dtype, resized);
  const bool rounds_each_axis =
      carrier == DType::kUint8 && resized[0].resampling.method != Method::kNearest;
  rounds_each_axis ? OrderLikePillow(resized) : OrderForSpeed(resized);
  // The kernels go between bytes and float32 by themselves, but not both ways at once.
  const bool keeps_bytes = dtype == DType::kUint8 && carrier == DType::kFloat32;
  if (!keeps_bytes) x = x.Converted(carrier);
  for (const auto& [axis, resampling] : resized) {
    const bool narrows = keeps_bytes && x.dtype() == carrier && axis == resized.back().axis;
    TensorSpec result = {narrows ? dtype : carrier, x.shape()};
    result.shape[axis] = resampling.to;
    REAXIS_RETURN_IF_ERROR(CheckSize(result.shape, ElementSize(carrier)));
    x = Derive(Resample{axis, resampling}, {x}, result);
  }
  if (dtype == DType::kBool && carrier != dtype) x = x.Converted(DType::kUint8, true);
  return x.Converted(dtype, /*round_to_nearest=*/IsInteger(dtype));
}

absl::StatusOr<Results> LowerRgb(const Step&, Lowering& lowering) {
  Value x = lowering.x();
  if (x.rank() == 2) x = x.Reshaped({x.shape()[0], x.shape()[1], 1});
  if (x.rank() != 3 || x.shape()[2] < 1 || x.shape()[2] > kMostChannels) {
    return Invalid("an image is [h,w], or [h,w,c] with 1 to 4 channels, but the shape is ",
                   x.shape());
  }
  if (x.dtype() != DType::kUint8 && x.dtype() != DType::kUint16) {
    return Invalid("an image is uint8 or uint16, but the tensor is ", x.dtype(),
                   "; scale it to 0..255 and cast(uint8, round=nearest) first");
  }
  const Shape result = {x.shape()[0], x.shape()[1], 3};
  REAXIS_RETURN_IF_ERROR(CheckSize(result, sizeof(float)));
  x = x.Selected({2, 0, 1, x.shape()[2] < 3 ? 1 : 3});
  if (x.dtype() == DType::kUint16) {
    const Value to_high_byte = Scalar(x.graph(), DType::kFloat32, Number::Real(1.0 / 256));
    x = Apply(ElementOp::kMultiply, DType::kFloat32, {x.Converted(DType::kFloat32), to_high_byte});
  }
  return x.Converted(DType::kUint8).Stretched(result);
}

absl::Status CheckOneForEachBox(const Step& step, std::string_view name, const Value& given,
                                Index boxes) {
  if (given.shape() == Shape{boxes}) return CheckReal(given.dtype());
  return Invalid("the ", name, " ", TensorLabel(step, name), " have shape ", given.shape(),
                 ", but ", boxes, " boxes need [", boxes, "]");
}

absl::Status CheckNms(const Step& step, const Value& boxes) {
  REAXIS_RETURN_IF_ERROR(CheckReal(boxes.dtype()));
  if (boxes.rank() != 2 || boxes.shape()[1] != 4) {
    return Invalid("the boxes must be [n,4], as x1, y1, x2, y2, but the shape is ", boxes.shape());
  }
  const auto k = step.Get<Index>("k");
  if (k < 0) return Invalid("k is ", k, "; it must be 0 or more");
  if (std::min(k, boxes.shape()[0]) > kMostKeptBoxes) {
    return Invalid("k is ", k, ", but the most is ", kMostKeptBoxes);
  }
  const auto iou = step.Get<double>("iou");
  if (std::isnan(iou) || iou < 0 || iou > 1) {
    return Invalid("iou is ", RealText(iou), "; it must be from 0 to 1");
  }
  if (std::isnan(step.Get<double>("min_score"))) return Invalid("min_score is NaN");
  REAXIS_RETURN_IF_ERROR(CheckSize(boxes.shape(), sizeof(double)));
  return CheckSize({k}, sizeof(Index));
}

// The operands of Suppress.
absl::StatusOr<std::vector<Value>> Candidates(const Step& step, Lowering& lowering) {
  const Value& boxes = lowering.x();
  Graph& graph = boxes.graph();
  const Index count = boxes.shape()[0];
  REAXIS_ASSIGN_OR_RETURN(const Value scores, lowering.TensorArgument(step, "scores"));
  REAXIS_RETURN_IF_ERROR(CheckOneForEachBox(step, "scores", scores, count));
  Value classes = Scalar(graph, DType::kInt64, Number::Integer(0)).Stretched({count});
  if (step.Has("classes")) {
    REAXIS_ASSIGN_OR_RETURN(classes, IntegerArgument(step, "classes", "classes", lowering));
    REAXIS_RETURN_IF_ERROR(CheckOneForEachBox(step, "classes", classes, count));
  }

  const Sorting best_first{.keep = count, .descending = true, .gives_indices = true};
  REAXIS_ASSIGN_OR_RETURN(const std::vector<Value> sorted, AddSorting(best_first, scores, 0));
  const Value& order = sorted[1];
  // As in NumPy, float scores meet the bound in their own precision.
  const Value bound = Scalar(graph, IsFloat(scores.dtype()) ? scores.dtype() : DType::kFloat64,
                             Number::Real(step.Get<double>("min_score")));
  const Value takes_part =
      Apply(ElementOp::kLessEqual, DType::kBool,
            {bound.Converted(DType::kFloat64), sorted[0].Converted(DType::kFloat64)});
  const Value none = Scalar(graph, DType::kInt64, Number::Integer(-1));

  const Value rows = order.Reshaped({count, 1}).Stretched(boxes.shape());
  const DType dtype = Holds(DType::kFloat32, boxes.dtype()) ? DType::kFloat32 : DType::kFloat64;
  if (step.Has("classes")) classes = Derive(Gather{}, {classes, order}, classes.spec());
  return std::vector{
      Apply(ElementOp::kWhere, DType::kInt64, {takes_part, order, none}),
      Derive(Gather{}, {boxes, rows}, boxes.spec()).Converted(dtype),
      classes.Converted(classes.dtype() == DType::kUint64 ? classes.dtype() : DType::kInt64)};
}

absl::StatusOr<Results> LowerNms(const Step& step, Lowering& lowering) {
  REAXIS_RETURN_IF_ERROR(CheckNms(step, lowering.x()));
  REAXIS_ASSIGN_OR_RETURN(const std::vector<Value> candidates, Candidates(step, lowering));
  Graph& graph = lowering.x().graph();
  const auto k = step.Get<Index>("k");
  const Index keep = std::min(k, lowering.x().shape()[0]);
  Value indices = Scalar(graph, DType::kInt64, Number::Integer(-1)).Stretched({k - keep});
  Value count = Scalar(graph, DType::kInt64, Number::Integer(0));
  if (keep > 0) {
    const TensorSpec specs[] = {{DType::kInt64, {keep}}, count.spec()};
    const std::vector<Value> kept =
        AddNode(graph, Suppress{keep, step.Get<double>("iou")}, candidates, specs);
    indices = Concatenate({kept[0], indices}, 0);
    count = kept[1];
  }
  Results results;
  results.Add("indices", indices);
  results.Add("count", count);
  return results;
}

}  // namespace

std::vector<StepDefinition> ImageSteps() {
  return {
      {"resize",
       "Resamples some axes to other extents",
       {{"size", kIntegers, kOptional},
        AxesParameter(kKeyword),
        {.name = "method",
         .type = kWord,
         .fallback = "linear",
         .alias = "mode",
         .noun = "method",
         // In the order of Resampling::Method.
         .choices = {"nearest", "linear", "cubic", "lanczos", "area"},
         .synonyms = {{"bilinear", "linear"},
                      {"trilinear", "linear"},
                      {"bicubic", "cubic"},
                      {"box", "area"}}},
        {.name = "like",
         .type = kWord,
         .fallback = "pillow",
         .noun = "library",
         .choices = {"pillow", "opencv"},
         .synonyms = {{"pil", "pillow"}, {"cv2", "opencv"}}},
        {"shortest", kInteger},
        {"longest", kInteger}},
       LowerResize},
      {"rgb", "Gives any image three channels of 8 bits", {}, LowerRgb},
      {"nms",
       "Picks the best of boxes that overlap",
       {{"scores", kTensor, kRequired},
        {"k", kInteger, kKeyword, Index{100}},
        {"iou", kReal, kKeyword, 0.45},
        {"min_score", kReal, kKeyword, 0.25},
        {"classes", kTensor}},
       LowerNms},
  };
}

}  // namespace reaxis
