// The step that measures one tensor against another.
#include <algorithm>
#include <cfloat>
#include <cmath>

#include "tests/support/groups.h"
#include "tests/support/step_model.h"

namespace reaxis::testing {
namespace {

// `x` and `y` have the same length and dtype.
Answer CompareGroups(CompareOp op, const Group& x, const Group& y, DType dtype) {
  const auto pair = [&](Index i) {
    return std::pair(x.x[x.row * x.length + i], y.x[y.row * y.length + i]);
  };
  const auto sum_of = [&](auto term) {
    Sum sum;
    for (Index i = 0; i < x.length; ++i) {
      const auto [a, b] = pair(i);
      sum.Add(term(Real{static_cast<double>(a)}, Real{static_cast<double>(b)}));
    }
    return sum.answer();
  };
  const auto dot = [&] { return sum_of([](Real a, Real b) { return a * b; }); };
  switch (op) {
    case CompareOp::kDot: {
      if (IsFloat(dtype)) return dot();
      std::uint64_t total = 0;
      for (Index i = 0; i < x.length; ++i) {
        total += Wrapped(pair(i).first) * Wrapped(pair(i).second);
      }
      return Unwrapped(total, dtype);
    }
    case CompareOp::kCosineSimilarity:
    case CompareOp::kCosineDistance: {
      const Real cosine = dot().value /
                          std::sqrt(sum_of([](Real a, Real) { return a * a; }).value) /
                          std::sqrt(sum_of([](Real, Real b) { return b * b; }).value);
      return {op == CompareOp::kCosineDistance ? 1 - cosine : cosine, 1};
    }
    case CompareOp::kEuclidean:
      return Relative(std::sqrt(sum_of([](Real a, Real b) { return (a - b) * (a - b); }).value));
    case CompareOp::kManhattan:
      return sum_of([](Real a, Real b) { return std::abs(a - b); });
    case CompareOp::kHamming: {
      Real different = 0;
      for (Index i = 0; i < x.length; ++i) different += pair(i).first != pair(i).second;
      return Relative(different / x.length);
    }
    case CompareOp::kBitHamming: {
      Real different = 0;
      for (Index i = 0; i < x.length; ++i) {
        const std::uint64_t bits = Wrapped(pair(i).first) ^ Wrapped(pair(i).second);
        for (Index bit = 0; bit < 8 * ElementSize(dtype); ++bit) different += bits >> bit & 1;
      }
      return {different, 0};
    }
    case CompareOp::kJaccard: {
      const Answer low = sum_of([](Real a, Real b) { return a < b || std::isnan(a) ? a : b; });
      const Answer high = sum_of([](Real a, Real b) { return a > b || std::isnan(a) ? a : b; });
      const Real ratio = low.value / high.value;
      return {1 - ratio, 1 + (low.scale + std::abs(ratio) * high.scale) / std::abs(high.value)};
    }
  }
  return {};
}

// With sums in float32, each element costs a rounding, and a partial sum may overflow.
void SetFloat32Dot(const Group& x, const Group& y, Real exact, Index place, NewExpected& result) {
  Real size = 0;
  for (Index i = 0; i < x.length; ++i) {
    const Real product = x.x[x.row * x.length + i] * y.x[y.row * y.length + i];
    if (std::isfinite(product)) size += std::abs(product);
  }
  if (size > FLT_MAX / 2) return result.SetUnknown(place);
  const Real error = (x.length + 1) * (size * 0x1p-24L + 0x1p-149L);
  result.SetWithin(place, exact, error);
}

std::vector<Expected> Compare(const Step& step, const Scope& scope) {
  const CompareOp op = CompareOpNamed(step.Get<std::string>("op"));
  const bool all_pairs = step.Get<bool>("all_pairs");
  const Tensor other = scope.Find(step, "other");
  const DType dtype = Promote(scope.self.spec.dtype, other.spec.dtype);
  Tensor x = Casted(scope.self, dtype);
  Tensor y = Casted(other, dtype);
  if (!all_pairs) {
    const Shape shape = CommonShape(x.spec.shape, y.spec.shape);
    x = Stretched(x, shape, Rank(shape) - Rank(x.spec.shape));
    y = Stretched(y, shape, Rank(shape) - Rank(y.spec.shape));
  }
  const Rows x_rows(x, AxesFromFront(step.Find<Indices>("axes"), x.spec.shape));
  const Rows y_rows(
      y, AxesFromFront(step.Find<Indices>(step.Has("other_axes") ? "other_axes" : "axes"),
                       y.spec.shape));
  Shape shape = step.Get<bool>("keepdims") ? x_rows.with_unit_axes : x_rows.kept;
  if (all_pairs) shape.insert(shape.end(), y_rows.kept.begin(), y_rows.kept.end());
  NewExpected result({op == CompareOp::kDot          ? WideType(dtype)
                      : op == CompareOp::kBitHamming ? DType::kInt64
                                                     : FloatType(dtype),
                      shape});
  const bool sums_in_float32 = step.Find<DType>("accumulate") == DType::kFloat32 && all_pairs &&
                               op == CompareOp::kDot && IsFloat(dtype) && dtype != DType::kFloat64;
  const Numbers x_numbers(x_rows.tensor);
  const Numbers y_numbers(y_rows.tensor);
  for (Index i = 0; i < ElementCount(shape); ++i) {
    const Group x_row{
        .x = x_numbers, .row = all_pairs ? i / y_rows.count : i, .length = x_rows.length};
    const Group y_row{
        .x = y_numbers, .row = all_pairs ? i % y_rows.count : i, .length = y_rows.length};
    const Answer answer = CompareGroups(op, x_row, y_row, dtype);
    result.Set(i, answer.value, answer.scale);
    if (sums_in_float32) SetFloat32Dot(x_row, y_row, answer.value, i, result);
  }
  return {result.expected()};
}

std::optional<Step> DrawCompare(Drawer& drawer) {
  if (IsComplex(drawer.spec().dtype)) return std::nullopt;
  Step step("compare", {{"op", Cat(drawer.random().Pick(CompareOpNames()))},
                        {"all_pairs", drawer.random().OneIn(2)}});
  TensorSpec other{drawer.random().OneIn(4) ? drawer.RealType() : drawer.spec().dtype};
  if (IsFloat(Promote(drawer.spec().dtype, other.dtype))) {
    if (step.Get<std::string>("op") == "bit_hamming") step.Set("op", std::string("dot"));
  }
  if (drawer.random().OneIn(2)) {
    step.Set("accumulate", drawer.random().OneIn(4) ? DType::kFloat64 : DType::kFloat32);
  }
  if (step.Get<bool>("all_pairs")) {
    const Indices axes = drawer.SomeAxes(drawer.rank());
    const Index other_rank = Rank(axes) + drawer.random().Between(0, 2);
    Indices other_axes = drawer.random().Permutation(other_rank);
    other_axes.resize(axes.size());
    const Index kept_elements = std::min<Index>(8 * drawer.room() / Volume(drawer.shape()), 70);
    other.shape =
        AwkwardShape(drawer.random(), static_cast<DimensionIndex>(other_rank), kept_elements);
    for (std::size_t i = 0; i < axes.size(); ++i) {
      other.shape[other_axes[i]] = drawer.shape()[axes[i]];
    }
    if (Volume(other.shape) > drawer.room()) return std::nullopt;
    step.Set("axes", drawer.Spell(axes, drawer.rank()));
    step.Set("other_axes", drawer.Spell(other_axes, other_rank));
  } else {
    other.shape = drawer.SometimesUnit(drawer.shape());
    if (drawer.random().OneIn(3)) {
      other.shape.erase(other.shape.begin(),
                        other.shape.begin() + drawer.random().Between(0, drawer.rank()));
    } else if (drawer.random().OneIn(6)) {
      other.shape.insert(other.shape.begin(), 2);
    }
    step.Set("axes", drawer.FoldedAxes(std::max(drawer.rank(), Rank(other.shape))));
    step.Set("keepdims", drawer.random().OneIn(3));
  }
  step.Set("other", drawer.Supply(other));
  return step;
}

}  // namespace

std::vector<StepModel> CompareModels() {
  return {
      {"compare", Compare, DrawCompare, 2},
  };
}

}  // namespace reaxis::testing
