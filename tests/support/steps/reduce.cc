// The step that folds axes away.
#include <algorithm>
#include <cmath>

#include "tests/support/groups.h"
#include "tests/support/pattern_axes.h"
#include "tests/support/step_model.h"

namespace reaxis::testing {
namespace {

DType TypeOf(ReduceOp op, DType input) {
  using enum ReduceOp;
  if (op == kSum || op == kProd) return WideType(input);
  if (op == kMin || op == kMax) return input;
  if (op == kAny || op == kAll) return DType::kBool;
  return op == kArgmin || op == kArgmax || op == kCountNonzero ? DType::kInt64 : FloatType(input);
}

Answer Mean(const Group& group) {
  const Answer sum = group.SumOf([](Real x) { return x; });
  const Real count = group.Count();
  return {sum.value / count, sum.scale / count};
}

Real Variance(const Group& group, double ddof) {
  const Real mean = Mean(group).value;
  const Real count = group.Count();
  // The second sum makes up for the rounding of the mean.
  const Real squares = group.SumOf([&](Real x) { return (x - mean) * (x - mean); }).value;
  const Real drift = group.SumOf([&](Real x) { return x - mean; }).value;
  return (squares - drift * drift / count) / std::max<Real>(count - ddof, 0);
}

Answer Product(const Group& group) {
  // The exponent is kept apart, so that no partial product overflows.
  Real fraction = 1;
  Index exponent = 0;
  group.ForEach([&](Real x, Index) {
    int more = 0;
    fraction = std::frexp(fraction * x, &more);
    if (std::isfinite(fraction)) exponent += more;
  });
  const Real value =
      std::ldexp(fraction, static_cast<int>(std::clamp<Index>(exponent, -9999, 9999)));
  return {value, std::abs(value) * (1 + group.Count() / 64.0L)};
}

// The first NaN, or else the first of the greatest values of sign * x. The index is -1 for none.
std::pair<Real, Index> Extreme(const Group& group, Real sign) {
  Real best = kNan;
  Index where = -1;
  group.ForEach([&](Real x, Index i) {
    if (where >= 0 && (std::isnan(best) || sign * x <= sign * best)) return;
    best = x;
    where = i;
  });
  return {best, where};
}

Answer LogSumExp(const Group& group) {
  const auto [greatest, where] = Extreme(group, 1);
  if (where < 0) return {-kInf};
  if (!std::isfinite(greatest)) return {greatest};
  const Real shift = static_cast<double>(greatest);
  const Real rest = std::log(group.SumOf([&](Real x) { return std::exp(x - shift); }).value);
  return {shift + rest, std::abs(shift) + rest + 1};
}

Answer ReduceGroup(ReduceOp op, const Group& group, DType dtype, double ddof) {
  const auto nonzero = [&] { return group.SumOf([](Real x) -> Real { return x != 0; }).value; };
  switch (op) {
    case ReduceOp::kSum:
    case ReduceOp::kProd: {
      const bool sums = op == ReduceOp::kSum;
      if (IsInexact(dtype)) return sums ? group.SumOf([](Real x) { return x; }) : Product(group);
      std::uint64_t total = sums ? 0 : 1;
      group.ForEach([&](Real x, Index) { total = sums ? total + Wrapped(x) : total * Wrapped(x); });
      return Unwrapped(total, dtype);
    }
    case ReduceOp::kMean:
      return Mean(group);
    case ReduceOp::kMin:
    case ReduceOp::kMax: {
      const Real sign = op == ReduceOp::kMax ? 1 : -1;
      const auto [value, where] = Extreme(group, sign);
      if (where >= 0 || IsFloat(dtype)) return {value};
      return {dtype == DType::kBool ? Real{sign < 0 ? 1.0L : 0.0L} : RoundTo(dtype, -sign * kInf)};
    }
    case ReduceOp::kArgmin:
    case ReduceOp::kArgmax:
      return {static_cast<Real>(Extreme(group, op == ReduceOp::kArgmax ? 1 : -1).second)};
    case ReduceOp::kVar:
      return Relative(Variance(group, ddof));
    case ReduceOp::kStd:
      return Relative(std::sqrt(Variance(group, ddof)));
    case ReduceOp::kL1:
      return group.SumOf([](Real x) { return std::abs(x); });
    case ReduceOp::kL2:
      return Relative(std::sqrt(group.SumOf([](Real x) { return x * x; }).value));
    case ReduceOp::kLinf: {
      const Real highest = Extreme(group, 1).first;
      const Real lowest = Extreme(group, -1).first;
      return {group.Count() == 0 ? 0 : static_cast<double>(std::max(highest, -lowest))};
    }
    case ReduceOp::kLogsumexp:
      return LogSumExp(group);
    case ReduceOp::kAny:
      return {nonzero() > 0 ? 1.0L : 0.0L};
    case ReduceOp::kAll:
      return {nonzero() == group.Count() ? 1.0L : 0.0L};
    case ReduceOp::kCountNonzero:
      return {nonzero()};
    case ReduceOp::kBias: {
      const Real mean = RoundTo(FloatType(dtype), Mean(group).value);
      return {group.SumOf([&](Real x) { return x - mean; }).value,
              group.SumOf([](Real x) { return x; }).scale};
    }
  }
  return {};
}

// The elements that are left, in order. None if one of them is NaN.
std::vector<Real> Sorted(const Group& group) {
  std::vector<Real> values;
  group.ForEach([&](Real x, Index) { values.push_back(static_cast<double>(x)); });
  if (std::ranges::any_of(values, [](Real x) { return std::isnan(x); })) return {};
  std::ranges::sort(values);
  return values;
}

Answer Quantile(const std::vector<Real>& sorted, double q) {
  if (sorted.empty()) return {kNan};
  const double place = static_cast<double>(sorted.size() - 1) * q;
  const Real low = sorted[static_cast<std::size_t>(std::floor(place))];
  const Real high = sorted[static_cast<std::size_t>(std::ceil(place))];
  if (low == high) return {low};
  const Real weight = place - std::floor(place);
  return {low * (1 - weight) + high * weight, std::abs(low) + std::abs(high)};
}

// Arranges each slice along the first axis.
Tensor ArrangeEach(const PatternAxes& pattern, const Tensor& tensor) {
  const Shape& shape = tensor.spec.shape;
  std::optional<NewTensor> result;
  for (Index i = 0; i < shape[0]; ++i) {
    const Shape slice(shape.begin() + 1, shape.end());
    const Tensor part =
        pattern.Arrange(Gathered(tensor, slice, DenseStrides(slice, 1), i * ElementCount(slice)));
    TensorSpec spec = part.spec;
    spec.shape.insert(spec.shape.begin(), shape[0]);
    if (!result) result.emplace(spec);
    std::ranges::copy(part.data.bytes, result->bytes().begin() + i * std::ssize(part.data.bytes));
  }
  return result->tensor();
}

// Splits the last axis of a result into the kept ones and one for the labels, where those lay. An
// axis before it is that of the quantiles.
Tensor WithLabelsInPlace(const Tensor& result, const Rows& rows, Index axis, Index groups,
                         bool keepdims) {
  const Shape front(result.spec.shape.begin(), result.spec.shape.end() - 1);
  Shape shape = front;
  shape.insert(shape.end(), rows.kept.begin(), rows.kept.end());
  Indices order = AxesFromFront(std::nullopt, shape);
  const auto kept_axes = std::span(rows.order).first(rows.kept.size());
  const auto later = kept_axes.end() - std::ranges::lower_bound(kept_axes, axis);
  order.insert(order.end() - later, Rank(shape));
  shape.push_back(groups);
  const Tensor moved = Transposed(Reshaped(result, shape), order);
  Shape with_unit_axes = rows.with_unit_axes;
  with_unit_axes[axis] = groups;
  with_unit_axes.insert(with_unit_axes.begin(), front.begin(), front.end());
  return keepdims ? Reshaped(moved, with_unit_axes) : moved;
}

std::vector<Expected> Reduce(const Step& step, const Scope& scope) {
  const TensorSpec& spec = scope.self.spec;
  std::optional<PatternAxes> pattern;
  if (step.Has("pattern")) pattern.emplace(step, spec.shape);
  const Shape shape = pattern ? pattern->Split() : spec.shape;
  const Indices axes = pattern ? pattern->Reduced() : SortedAxes(step.Find<Indices>("axes"), shape);
  const Rows rows(Reshaped(scope.self, shape), axes);
  const Numbers x(rows.tensor);
  Tensor mask_rows;
  if (step.Has("mask")) {
    mask_rows =
        Rows(Reshaped(Stretched(scope.Find(step, "mask"), spec.shape, 0), shape), axes).tensor;
  }
  const Numbers mask(mask_rows);
  Group group{.x = x,
              .mask = step.Has("mask") ? &mask : nullptr,
              .skip_nan = step.Get<bool>("skip_nan"),
              .length = rows.length,
              .parts = IsComplex(spec.dtype) ? 2 : 1};

  Tensor label_rows;
  const Index label_axis = step.Has("by") ? AxesFromFront(step.Find<Indices>("axes"), shape)[0] : 0;
  if (step.Has("by")) {
    label_rows = Rows(Stretched(scope.Find(step, "by"), shape, label_axis), axes).tensor;
  }
  const Numbers labels(label_rows);
  if (step.Has("by")) group.labels = &labels;
  const Index groups = step.Find<Index>("groups").value_or(1);
  const auto keepdims = step.Get<bool>("keepdims");

  std::vector<Expected> outputs;
  const auto ddof = step.Get<double>("ddof");
  for (const std::string& name : step.Get<std::vector<std::string>>("op")) {
    const bool sorts = name == "median" || name == "quantile";
    const ReduceOp op = sorts ? ReduceOp::kMean : ReduceOpNamed(name);
    const DType dtype = step.Find<DType>("dtype").value_or(TypeOf(op, spec.dtype));
    const bool has_list = name == "quantile" && !step.Find<double>("q");
    const std::vector<double> qs = has_list           ? step.Get<std::vector<double>>("q")
                                   : name == "median" ? std::vector{0.5}
                                                      : std::vector{step.Get<double>("q")};
    const Index elements = rows.count * groups;
    Shape kept = step.Has("by") ? Shape{elements} : keepdims ? rows.with_unit_axes : rows.kept;
    if (has_list) kept.insert(kept.begin(), std::ssize(qs));
    NewExpected result({dtype, kept});
    const Index spacing = IsComplex(dtype) ? 2 : 1;
    for (Index element = 0; element < elements; ++element) {
      group.row = element / groups;
      group.label = element % groups;
      group.part = 0;
      if (sorts) {
        const std::vector<Real> sorted = Sorted(group);
        for (Index i = 0; i < std::ssize(qs); ++i) {
          const Answer answer = Quantile(sorted, qs[i]);
          result.Set((i * elements + element) * spacing, answer.value, answer.scale);
        }
        continue;
      }
      for (group.part = 0; group.part < group.parts; ++group.part) {
        const Answer answer = ReduceGroup(op, group, spec.dtype, ddof);
        result.Set(element * spacing + group.part, answer.value, answer.scale);
      }
    }
    outputs.push_back(Changed(result.expected(), [&](const Tensor& tensor) {
      if (step.Has("by")) return WithLabelsInPlace(tensor, rows, label_axis, groups, keepdims);
      if (!pattern) return tensor;
      return has_list ? ArrangeEach(*pattern, tensor) : pattern->Arrange(tensor);
    }));
    outputs.back().tensor.name = name;
  }
  return outputs;
}

Argument DrawQuantiles(Random& random) {
  std::vector<double> qs(random.Between(1, 4));
  for (double& q : qs) q = random.Pick({0.0, 0.25, 1.0, random.Fraction(), random.Fraction()});
  return random.OneIn(2) ? Argument(qs[0]) : Argument(qs);
}

void DrawLabels(Drawer& drawer, Step& step) {
  const Indices axes = AxesFromFront(step.Find<Indices>("axes"), drawer.shape());
  if (axes.empty()) return;
  const Index groups = drawer.random().Pick({0, 1, 2, 3, 5, 12});
  step.Set("groups", groups);
  step.Set("by",
           drawer.Add(RandomIntegers(drawer.random(), {drawer.shape()[axes[0]]}, -1, groups - 1)));
}

std::optional<Step> DrawReduce(Drawer& drawer) {
  Step step("reduce", {{"skip_nan", drawer.random().OneIn(4)}});
  std::vector<std::string> names;
  for (Index ops = drawer.may_give_several() && drawer.random().OneIn(3) ? 3 : 1; ops > 0; --ops) {
    if (!IsComplex(drawer.spec().dtype) && drawer.random().OneIn(5)) {
      const std::string name = drawer.random().Pick({"median", "quantile"});
      if (name == "quantile") step.Set("q", DrawQuantiles(drawer.random()));
      if (std::ranges::count(names, name) == 0) names.push_back(name);
      continue;
    }
    const ReduceOp op = IsComplex(drawer.spec().dtype)
                            ? drawer.random().Pick({ReduceOp::kSum, ReduceOp::kMean})
                            : drawer.random().Pick(AllReduceOps());
    if (NeedsAnElement(op) && ElementCount(drawer.shape()) == 0) return std::nullopt;
    if (TakesDdof(op)) step.Set("ddof", drawer.random().Pick({0.0, 1.0, 1.0, 2.5}));
    if (std::ranges::count(names, OpName(op)) == 0) names.emplace_back(OpName(op));
  }
  step.Set("op", names);
  if (drawer.random().OneIn(5)) {
    step = WithPattern(step, drawer, true, false);
  } else {
    step.Set("axes", drawer.FoldedAxes(drawer.rank()));
    step.Set("keepdims", drawer.random().OneIn(3));
    if (drawer.random().OneIn(4)) DrawLabels(drawer, step);
  }
  if (drawer.random().OneIn(6)) step.Set("dtype", drawer.CastType());
  if (drawer.random().OneIn(4)) {
    TensorSpec mask{drawer.random().OneIn(2) ? DType::kBool : drawer.RealType(),
                    drawer.SometimesUnit(drawer.shape())};
    if (drawer.random().OneIn(2)) mask.shape.resize(drawer.random().Between(0, drawer.rank()));
    step.Set("mask", drawer.Supply(mask));
  }
  return step;
}

}  // namespace

std::vector<StepModel> ReduceModels() {
  return {
      {"reduce", Reduce, DrawReduce, 3},
  };
}

}  // namespace reaxis::testing
