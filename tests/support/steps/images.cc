// The steps for images. tests/core/test_images.py holds resize to the very pixels of other
// libraries.
#include <algorithm>
#include <cfloat>
#include <cmath>
#include <cstring>
#include <map>
#include <numbers>
#include <numeric>

#include "tests/support/groups.h"
#include "tests/support/step_model.h"

namespace reaxis::testing {
namespace {

struct Filter {
  double Support() const {
    return method == "linear" ? 1 : method == "cubic" ? 2 : is_pillow ? 3 : 4;
  }

  double operator()(double x) const {
    const auto sinc = [](double y) {
      return y == 0 ? 1 : std::sin(std::numbers::pi * y) / (std::numbers::pi * y);
    };
    x = std::abs(x);
    if (x >= Support()) return 0;
    if (method == "linear") return 1 - x;
    if (method == "lanczos") return sinc(x) * sinc(x / Support());
    const double a = is_pillow ? -0.5 : -0.75;
    return x < 1 ? (a + 2) * x * x * x - (a + 3) * x * x + 1
                 : a * (x * x * x - 5 * x * x + 8 * x - 4);
  }

  // By position in the source, and not yet divided by their sum.
  std::map<Index, double> Weights(Index from, Index to, Index result) const {
    const double scale = is_pillow ? 1.0 * from / to : 1 / (1.0 * to / from);
    const double exact = (result + 0.5) * scale - 0.5;
    const double centre = is_pillow ? exact : static_cast<float>(exact);
    const double widening = is_pillow ? std::max(scale, 1.0) : 1;
    const double reach = Support() * widening + 0.001;
    std::map<Index, double> weights;
    for (auto i = static_cast<Index>(std::ceil(centre - reach)); i <= centre + reach; ++i) {
      if (is_pillow && (i < 0 || i >= from)) continue;
      weights[std::clamp<Index>(i, 0, from - 1)] += (*this)((i - centre) / widening);
    }
    return weights;
  }

  std::string method;
  bool is_pillow;
};

// Calls visit(result, line, step) for each element of a shape whose axis is resized to `to`. The
// source's elements on that line are line, line + step and so on.
template <typename Visit>
void ForEachResult(const Shape& shape, Index axis, Index to, Visit visit) {
  const Index inner = ElementCount(std::span(shape).subspan(axis + 1));
  for (Index i = 0; i < ElementCount(shape) / shape[axis] * to; ++i) {
    visit(i / inner % to, i / inner / to * shape[axis] * inner + i % inner, inner);
  }
}

Tensor Nearest(const Tensor& x, Index axis, Index to, bool is_pillow) {
  const Index from = x.spec.shape[axis];
  std::vector<Index> picked;
  for (double sum = 0.5 * from / to; std::ssize(picked) < to; sum += 1.0 * from / to) {
    const double position = is_pillow ? sum : picked.size() * (1 / (1.0 * to / from));
    picked.push_back(std::min(static_cast<Index>(position), from - 1));
  }
  TensorSpec spec = x.spec;
  spec.shape[axis] = to;
  NewTensor resized(spec);
  const Index width = ElementSize(spec.dtype);
  std::byte* next = resized.bytes().data();
  ForEachResult(x.spec.shape, axis, to, [&](Index result, Index line, Index step) {
    std::memcpy(next, &x.data.bytes[(line + picked[result] * step) * width], width);
    next += width;
  });
  return resized.tensor();
}

// A value, and how far the roundings so far may have taken a result from it.
struct Bounded {
  Real value = 0;
  Real slack = 0;
};

std::vector<Bounded> Filtered(const std::vector<Bounded>& x, const Shape& shape, Index axis,
                              Index to, const Filter& filter, DType dtype) {
  std::vector<std::map<Index, double>> weights(to);
  for (Index i = 0; i < to; ++i) weights[i] = filter.Weights(shape[axis], to, i);
  const bool is_double = ElementSize(dtype) > (IsInteger(dtype) ? 2 : 4);
  std::vector<Bounded> resized;
  ForEachResult(shape, axis, to, [&](Index result, Index line, Index step) {
    Real total = 0;
    for (const auto& [position, weight] : weights[result]) total += weight;
    Bounded sum;
    for (const auto& [position, weight] : weights[result]) {
      const auto [value, slack] = x[line + position * step];
      sum.value += weight / total * value;
      sum.slack += std::abs(weight / total) * slack + std::abs(value) * (is_double ? 1e-11 : 1e-6);
      sum.slack += is_double ? DBL_MIN : FLT_MIN;
      if (std::abs(value) > (is_double ? DBL_MAX : FLT_MAX) / 8) sum.slack = kInf;
    }
    if (dtype == DType::kUint8 && filter.is_pillow) {
      sum = {std::clamp<Real>(sum.value, 0, 255), sum.slack + 0.5};
    }
    resized.push_back(sum);
  });
  return resized;
}

std::vector<Expected> Resize(const Step& step, const Scope& scope) {
  const Filter filter{step.Get<std::string>("method"), step.Get<std::string>("like") == "pillow"};
  TensorSpec spec = scope.self.spec;
  const Indices axes = AxesFromFront(step.Get<Indices>("axes"), spec.shape);
  std::vector<std::pair<Index, Index>> changes;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const Index to = step.Get<Indices>("size")[i];
    if (to != spec.shape[axes[i]]) changes.emplace_back(axes[i], to);
  }
  if (filter.method == "nearest" || changes.empty()) {
    Tensor x = scope.self;
    for (const auto& [axis, to] : changes) x = Nearest(x, axis, to, filter.is_pillow);
    return {Expected::Bits(x)};
  }
  std::ranges::sort(changes, std::greater());
  if (changes.size() == 2 && changes[1].second < spec.shape[changes[1].first] &&
      spec.shape[changes[1].first] > 100 * spec.shape[changes[0].first]) {
    std::ranges::reverse(changes);
  }
  std::vector<Bounded> values;
  for (const Real value : ValuesOf(scope.self)) values.push_back({value});
  for (const auto& [axis, to] : changes) {
    values = Filtered(values, spec.shape, axis, to, filter, spec.dtype);
    spec.shape[axis] = to;
  }
  NewExpected result(spec);
  for (Index i = 0; i < std::ssize(values); ++i) {
    const auto [value, slack] = values[i];
    if (!std::isfinite(value + slack)) {
      result.SetUnknown(i);
    } else if (IsInteger(spec.dtype)) {
      // The bounds are cut toward zero, and the result is rounded to nearest.
      result.SetWithin(i, value + std::copysign(0.5L, value), slack + (std::abs(value) < slack));
    } else {
      result.SetWithin(i, value, slack);
    }
  }
  return {result.expected()};
}

std::optional<Step> DrawResize(Drawer& drawer) {
  Random& random = drawer.random();
  const DType dtype = drawer.spec().dtype;
  Indices axes = drawer.SomeAxes(drawer.rank());
  if (axes.size() > 3) axes.resize(3);
  if (axes.empty() || IsComplex(dtype) || dtype == DType::kBool) return std::nullopt;
  Indices sizes;
  for (const Index axis : axes) {
    const Index extent = drawer.shape()[axis];
    if (extent == 0) return std::nullopt;
    sizes.push_back(random.Between(1 + extent / 200, random.OneIn(2) ? extent : 2 * extent + 1));
  }
  Step step("resize", {{"size", sizes}, {"axes", drawer.Spell(axes, drawer.rank())}});
  step.Set("method", random.Pick({"nearest", "linear", "cubic", "lanczos"}));
  step.Set("like", random.Pick({"pillow", "opencv"}));
  return step;
}

Tensor Rgb(const Step&, const Scope& scope) {
  const Shape& shape = scope.self.spec.shape;
  const Index channels = shape.size() == 2 ? 1 : shape[2];
  const Numbers numbers(scope.self);
  NewTensor result({DType::kUint8, {shape[0], shape[1], 3}});
  for (Index i = 0; i < shape[0] * shape[1] * 3; ++i) {
    const Real value = numbers[i / 3 * channels + (channels < 3 ? 0 : i % 3)];
    result.Set(i, scope.self.spec.dtype == DType::kUint16 ? value / 256 : value);
  }
  return result.tensor();
}

std::optional<Step> DrawRgb(Drawer& drawer) {
  const auto& [dtype, shape] = drawer.spec();
  if (dtype != DType::kUint8 && dtype != DType::kUint16) return std::nullopt;
  if (shape.size() != 2 && (shape.size() != 3 || shape[2] < 1 || shape[2] > 4)) return std::nullopt;
  return Step("rgb");
}

// In the precision that the step promises.
template <typename T>
double Overlap(const Numbers& boxes, Index a, Index b) {
  const auto at = [&](Index box, Index corner) { return static_cast<T>(boxes[4 * box + corner]); };
  const auto side = [&](Index low) {
    return std::max<T>(0,
                       std::min(at(a, low + 2), at(b, low + 2)) - std::max(at(a, low), at(b, low)));
  };
  const auto area = [&](Index box) {
    return (at(box, 2) - at(box, 0)) * (at(box, 3) - at(box, 1));
  };
  return side(0) * side(1) / (area(a) + area(b) - side(0) * side(1));
}

std::vector<Expected> Nms(const Step& step, const Scope& scope) {
  const DType dtype = scope.self.spec.dtype;
  const Numbers boxes(scope.self);
  const std::vector<Real> scores = ValuesOf(scope.Find(step, "scores"));
  const std::vector<Real> classes = step.Has("classes") ? ValuesOf(scope.Find(step, "classes"))
                                                        : std::vector<Real>(scores.size());
  std::vector<std::pair<Real, Index>> order;
  for (Index i = 0; i < std::ssize(scores); ++i) {
    if (scores[i] >= step.Get<double>("min_score")) order.emplace_back(-scores[i], i);
  }
  std::ranges::sort(order);
  const auto overlap = Holds(DType::kFloat32, dtype) ? Overlap<float> : Overlap<double>;
  const auto k = step.Get<Index>("k");
  std::vector<Real> kept;
  for (const auto& candidate : order) {
    const Index box = candidate.second;
    const auto suppresses = [&](Real other) {
      const auto better = static_cast<Index>(other);
      return classes[better] == classes[box] &&
             overlap(boxes, better, box) > step.Get<double>("iou");
    };
    if (std::ssize(kept) < k && std::ranges::none_of(kept, suppresses)) kept.push_back(box);
  }
  const Real count = kept.size();
  kept.resize(k + 1, -1);
  return {Expected::Bits(MakeTensor(DType::kInt64, {k}, kept, "indices")),
          Expected::Bits(MakeTensor(DType::kInt64, {}, {count}, "count"))};
}

std::optional<Step> DrawNms(Drawer& drawer) {
  Random& random = drawer.random();
  if (drawer.rank() != 2 || drawer.shape()[1] != 4) return std::nullopt;
  if (IsComplex(drawer.spec().dtype) || !drawer.may_give_several()) return std::nullopt;
  const Shape each = {drawer.shape()[0]};
  Step step("nms", {{"scores", drawer.Supply({drawer.RealType(), each})},
                    {"k", random.Between(0, 20)},
                    {"iou", random.Pick({0.0, 0.25, 1.0})},
                    {"min_score", random.Pick({-1.0, 0.25})}});
  if (random.OneIn(2)) step.Set("classes", drawer.Add(MakeTensor(DType::kInt32, each, {0, 5, 0})));
  return step;
}

}  // namespace

std::vector<StepModel> ImageModels() {
  return {
      {"resize", Resize, DrawResize, 3},
      {"rgb", Moving<Rgb>, DrawRgb, 2},
      {"nms", Nms, DrawNms, 6},
  };
}

}  // namespace reaxis::testing
