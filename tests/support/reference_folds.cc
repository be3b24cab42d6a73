#include <algorithm>
#include <cmath>
#include <cstdint>
#include <utility>

#include "core/base/status.h"
#include "tests/support/reference_steps.h"

namespace reaxis::testing {
namespace {

// An exact value, and the size of the terms that made it, as NewExpected::Set takes them.
struct Answer {
  Real value = 0;
  Real scale = 0;
};

Answer Relative(Real value) { return {value, std::abs(value)}; }

// Neumaier's compensated sum, which in long doubles is exact for every purpose here.
class Sum {
 public:
  void Add(Real term) {
    const Real next = total_ + term;
    lost_ += std::abs(total_) >= std::abs(term) ? total_ - next + term : term - next + total_;
    total_ = next;
    scale_ += std::abs(term);
  }

  Real value() const { return std::isfinite(total_) ? total_ + lost_ : total_; }
  Answer answer() const { return {value(), scale_}; }

 private:
  Real total_ = 0;
  Real lost_ = 0;
  Real scale_ = 0;
};

// One row of a tensor whose folded axes come last; for a complex one, one part of that row.
struct Group {
  // Calls visit(value, index) for each element that is not left out.
  template <typename Visit>
  void ForEach(Visit visit) const {
    for (Index i = 0; i < length; ++i) {
      const Index element = row * length + i;
      if (mask != nullptr && (*mask)[element] == 0) continue;
      if (skip_nan &&
          (std::isnan(x[element * parts]) || std::isnan(x[(element + 1) * parts - 1]))) {
        continue;
      }
      visit(x[element * parts + part], i);
    }
  }

  // The terms are of the elements as float64 holds them.
  template <typename Term>
  Answer SumOf(Term term) const {
    Sum sum;
    ForEach([&](Real value, Index) { sum.Add(term(Real{static_cast<double>(value)})); });
    return sum.answer();
  }

  Index Count() const {
    if (mask == nullptr && !skip_nan) return length;
    Index count = 0;
    ForEach([&](Real, Index) { ++count; });
    return count;
  }

  const Numbers& x;
  const Numbers* mask = nullptr;
  bool skip_nan = false;
  Index row = 0;
  Index length = 0;
  Index parts = 1;
  Index part = 0;
};

std::uint64_t Wrapped(Real integer) {
  return integer < 0 ? static_cast<std::uint64_t>(static_cast<std::int64_t>(integer))
                     : static_cast<std::uint64_t>(integer);
}

Answer Unwrapped(std::uint64_t bits, DType input) {
  return {KindOf(input) == DTypeKind::kUnsigned ? static_cast<Real>(bits)
                                                : static_cast<std::int64_t>(bits)};
}

bool IsInexact(DType dtype) { return IsFloat(PartType(dtype)); }
DType FloatType(DType dtype) { return IsInexact(dtype) ? dtype : DType::kFloat64; }
DType WideType(DType dtype) {
  if (IsInexact(dtype)) return dtype;
  return KindOf(dtype) == DTypeKind::kUnsigned ? DType::kUint64 : DType::kInt64;
}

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

Answer Reduce(ReduceOp op, const Group& group, DType dtype, double ddof) {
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

// `x` and `y` have the same length and dtype.
Answer Compare(CompareOp op, const Group& x, const Group& y, DType dtype) {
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
    case CompareOp::kJaccard: {
      const Answer low = sum_of([](Real a, Real b) { return a < b || std::isnan(a) ? a : b; });
      const Answer high = sum_of([](Real a, Real b) { return a > b || std::isnan(a) ? a : b; });
      const Real ratio = low.value / high.value;
      return {1 - ratio, 1 + (low.scale + std::abs(ratio) * high.scale) / std::abs(high.value)};
    }
  }
  return {};
}

// A tensor with its folded axes moved to the end, in the order given.
struct Rows {
  Rows(const Tensor& whole, const Indices& axes)
      : order(RemainingAxes(axes, whole.spec.shape)), with_unit_axes(whole.spec.shape) {
    for (const Index axis : order) kept.push_back(whole.spec.shape[axis]);
    for (const Index axis : axes) {
      order.push_back(axis);
      length *= std::exchange(with_unit_axes[axis], 1);
    }
    count = ElementCount(kept);
    tensor = Transposed(whole, order);
  }

  Indices order;
  Shape with_unit_axes;
  Shape kept;
  Index count = 0;
  Index length = 1;
  Tensor tensor;
};

Indices SortedAxes(const std::optional<Indices>& axes, const Shape& shape) {
  Indices sorted = AxesFromFront(axes, shape);
  std::ranges::sort(sorted);
  return sorted;
}

template <typename Change>
Expected Changed(const Expected& expected, Change change) {
  return {change(expected.tensor), change(expected.lowest), change(expected.highest)};
}

}  // namespace

std::vector<Expected> Evaluate(const NormalizeStep& step, const Scope& scope) {
  const Tensor whole = Casted(scope.self, FloatType(scope.self.spec.dtype));
  const Rows rows(whole, SortedAxes(step.axes, whole.spec.shape));
  const Numbers x(rows.tensor);
  NewExpected result(rows.tensor.spec);
  for (Index row = 0; row < rows.count; ++row) {
    const Group group{.x = x, .row = row, .length = rows.length};
    const Real norm = Reduce(ReduceOp::kL2, group, whole.spec.dtype, 0).value;
    group.ForEach([&](Real value, Index i) {
      const Answer quotient = Relative(norm == 0 ? value : value / norm);
      result.Set(row * rows.length + i, quotient.value, quotient.scale);
    });
  }
  return {Changed(result.expected(), [&](const Tensor& tensor) {
    return Evaluate(PermuteStep{.axes = rows.order, .inverse = true}, {tensor});
  })};
}

std::vector<Expected> Evaluate(const ReduceStep& step, const Scope& scope) {
  const TensorSpec& spec = scope.self.spec;
  std::optional<PatternAxes> pattern;
  if (!step.pattern.empty()) pattern.emplace(step.pattern, step.sizes, spec.shape);
  const Shape shape = pattern ? pattern->Split() : spec.shape;
  const Indices axes = pattern ? pattern->Reduced() : SortedAxes(step.axes, shape);
  const Rows rows(Reshaped(scope.self, shape), axes);
  const Numbers x(rows.tensor);
  Tensor mask_rows;
  if (!step.mask.empty()) {
    mask_rows = Rows(Reshaped(Stretched(scope.Find(step.mask), spec.shape, 0), shape), axes).tensor;
  }
  const Numbers mask(mask_rows);
  Group group{.x = x,
              .mask = step.mask.empty() ? nullptr : &mask,
              .skip_nan = step.skip_nan,
              .length = rows.length,
              .parts = IsComplex(spec.dtype) ? 2 : 1};

  std::vector<Expected> outputs;
  for (const ReduceOp op : step.ops) {
    const DType dtype = step.dtype.value_or(TypeOf(op, spec.dtype));
    NewExpected result({dtype, step.keepdims ? rows.with_unit_axes : rows.kept});
    const Index spacing = IsComplex(dtype) ? 2 : 1;
    for (group.row = 0; group.row < rows.count; ++group.row) {
      for (group.part = 0; group.part < group.parts; ++group.part) {
        const Answer answer = Reduce(op, group, spec.dtype, step.ddof);
        result.Set(group.row * spacing + group.part, answer.value, answer.scale);
      }
    }
    outputs.push_back(Changed(result.expected(), [&](const Tensor& tensor) {
      return pattern ? pattern->Arrange(tensor) : tensor;
    }));
    outputs.back().tensor.name = OpName(op);
  }
  return outputs;
}

std::vector<Expected> Evaluate(const CompareStep& step, const Scope& scope) {
  const DType dtype = Promote(scope.self.spec.dtype, scope.Find(step.other).spec.dtype);
  Tensor x = Casted(scope.self, dtype);
  Tensor y = Casted(scope.Find(step.other), dtype);
  if (!step.all_pairs) {
    Shape shape(std::max(x.spec.shape.size(), y.spec.shape.size()), 1);
    for (const Shape& each : {x.spec.shape, y.spec.shape}) {
      std::transform(each.rbegin(), each.rend(), shape.rbegin(), shape.rbegin(),
                     [](Index extent, Index so_far) { return extent == 1 ? so_far : extent; });
    }
    x = Stretched(x, shape, Rank(shape) - Rank(x.spec.shape));
    y = Stretched(y, shape, Rank(shape) - Rank(y.spec.shape));
  }
  const Rows x_rows(x, AxesFromFront(step.axes, x.spec.shape));
  const Rows y_rows(y, AxesFromFront(step.other_axes ? step.other_axes : step.axes, y.spec.shape));
  Shape shape = step.keepdims ? x_rows.with_unit_axes : x_rows.kept;
  if (step.all_pairs) shape.insert(shape.end(), y_rows.kept.begin(), y_rows.kept.end());
  NewExpected result({step.op == CompareOp::kDot ? WideType(dtype) : FloatType(dtype), shape});
  const Numbers x_numbers(x_rows.tensor);
  const Numbers y_numbers(y_rows.tensor);
  for (Index i = 0; i < ElementCount(shape); ++i) {
    const Group x_row{
        .x = x_numbers, .row = step.all_pairs ? i / y_rows.count : i, .length = x_rows.length};
    const Group y_row{
        .x = y_numbers, .row = step.all_pairs ? i % y_rows.count : i, .length = y_rows.length};
    const Answer answer = Compare(step.op, x_row, y_row, dtype);
    result.Set(i, answer.value, answer.scale);
  }
  return {result.expected()};
}

}  // namespace reaxis::testing
