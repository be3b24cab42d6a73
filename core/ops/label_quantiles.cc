// Quantiles by labels, from sorts and gathers. Each row is sorted by label and then by value, which
// makes every group one stretch of it. The counts of the labels say where the stretches start.
#include <limits>

#include "core/ops/checks.h"
#include "core/ops/labels.h"
#include "core/ops/order.h"
#include "core/tensor/box.h"
#include "core/tensor/dtype.h"

namespace reaxis {
namespace {

using enum ElementOp;

Value Real(const Value& beside, double value) {
  return Scalar(beside.graph(), DType::kFloat64, Number::Real(value));
}
Value Integer(const Value& beside, Index value) {
  return Scalar(beside.graph(), beside.dtype(), Number::Integer(value));
}

Value Compute(ElementOp op, const Value& a, const Value& b) { return Apply(op, a.dtype(), {a, b}); }
Value Either(const Value& condition, const Value& yes, const Value& no) {
  return Apply(kWhere, yes.dtype(), {condition, yes, no});
}

Value TakeInRows(const Value& rows, const Value& indices) {
  return Derive(Gather{1}, {rows, indices}, {rows.dtype(), indices.shape()});
}

absl::StatusOr<Value> SortingOrder(const Value& rows) {
  const Sorting sorting{.keep = rows.shape()[1], .gives_values = false, .gives_indices = true};
  REAXIS_ASSIGN_OR_RETURN(const std::vector<Value> results, AddSorting(sorting, rows, 1));
  return results[0];
}

// The formulas of a quantile without labels, so that the two give the same bits.
Value Between(const Value& low, const Value& high, const Value& fraction, bool is_median) {
  const Value rest = Compute(kSubtract, Real(low, 1), fraction);
  const Value step = Compute(kSubtract, high, low);
  const Value value = is_median ? Compute(kDivide, Compute(kAdd, low, high), Real(low, 2))
                                : Either(Apply(kLess, DType::kBool, {fraction, Real(low, 0.5)}),
                                         Compute(kAdd, low, Compute(kMultiply, step, fraction)),
                                         Compute(kSubtract, high, Compute(kMultiply, step, rest)));
  const Value weighted =
      Compute(kAdd, Compute(kMultiply, low, rest), Compute(kMultiply, high, fraction));
  return Either(Apply(kEqual, DType::kBool, {fraction, Real(low, 0)}), low,
                Either(Apply(kIsFinite, DType::kBool, {value}), value, weighted));
}

// `sorted` has a row for each of the rows of `counts`. The result is [q, rows, labels].
Value Interpolate(const Quantiles& quantiles, const Value& sorted, const Value& counts) {
  const Index rows = counts.shape()[0];
  const Index labels = counts.shape()[1];
  const Shape each_q = {rows, 1, labels};
  const Shape along_labels = {rows, labels, 1};
  const Value count = counts.Reshaped(each_q);
  const Value end = labels == 1 ? count
                                : Derive(RunningSum{}, {counts.Reshaped(along_labels)},
                                         {DType::kInt64, along_labels})
                                      .Reshaped(each_q);
  const Value start = Compute(kSubtract, end, count);
  // An empty group may point past the row. A gather then reads the nearest end, which goes unused.
  const auto element = [&](const Value& rank) {
    const Value place = Compute(kAdd, start, rank);
    const Value listed = place.Reshaped({rows, place.shape()[1] * labels});
    return TakeInRows(sorted, listed).Reshaped(place.shape()).Converted(DType::kFloat64);
  };

  std::vector<Number> numbers;
  numbers.reserve(quantiles.q.size());
  for (const double q : quantiles.q) numbers.push_back(Number::Real(q));
  const Value last = Compute(kSubtract, count, Integer(count, 1));
  const Value place =
      Compute(kMultiply, last.Converted(DType::kFloat64),
              ConstantOf(sorted.graph(), {DType::kFloat64, {std::ssize(numbers), 1}}, numbers));
  const Value below = Apply(kFloor, DType::kFloat64, {place});
  const Value value =
      Between(element(below.Converted(DType::kInt64)),
              element(Apply(kCeil, DType::kFloat64, {place}).Converted(DType::kInt64)),
              Compute(kSubtract, place, below), quantiles.is_median);
  // NaN is sorted last.
  const Value has_none = Compute(kOr, Apply(kEqual, DType::kBool, {count, Integer(count, 0)}),
                                 Apply(kIsNan, DType::kBool, {element(last)}));
  return Either(has_none, Real(value, std::numeric_limits<double>::quiet_NaN()), value)
      .Transposed({1, 0, 2});
}

}  // namespace

absl::StatusOr<Value> AddQuantilesByLabels(const Quantiles& quantiles, const Labels& labels,
                                           const std::vector<Value>& operands) {
  const Value& x = operands[0];
  Shape shape = Pick(x.shape(), OtherAxes(labels.folded_axes, x.rank()));
  shape.insert(shape.begin(), std::ssize(quantiles.q));
  shape.push_back(labels.groups);
  REAXIS_RETURN_IF_ERROR(CheckSize(shape, sizeof(double)));
  REAXIS_RETURN_IF_ERROR(CheckSize(x.shape(), sizeof(Index)));
  if (ElementCount(x.shape()) == 0 || labels.groups == 0) {
    const Value nan = Real(x, std::numeric_limits<double>::quiet_NaN());
    return nan.Converted(quantiles.dtype).Stretched(shape);
  }

  Value counted = Scalar(x.graph(), DType::kBool, Number::Bool(true));
  if (operands.size() > 1) counted = operands[1].Converted(DType::kBool);
  if (quantiles.skip_nan && IsFloat(x.dtype())) {
    const Value wide = x.dtype() == DType::kFloat64 ? x : x.Converted(DType::kFloat32);
    counted =
        Compute(kAnd, counted, Apply(kNot, DType::kBool, {Apply(kIsNan, DType::kBool, {wide})}));
  }
  const Fold count{.results = {{ReduceOp::kCountNonzero, DType::kInt64}},
                   .axes = labels.folded_axes};
  REAXIS_ASSIGN_OR_RETURN(const std::vector<Value> counts,
                          AddFoldByLabels(count, labels, {counted.Stretched(x.shape())}));

  // What is left out gets a label of its own, after the others.
  const Value own =
      labels.each.Converted(labels.groups < (1 << 15) ? DType::kInt16 : DType::kInt64);
  const Value is_kept =
      Compute(kAnd, counted, Apply(kLessEqual, DType::kBool, {Integer(own, 0), own}));
  const Value keys = AsRows(Either(is_kept, own, Integer(own, labels.groups)), labels.folded_axes);
  const Value rows = AsRows(x, labels.folded_axes);
  REAXIS_ASSIGN_OR_RETURN(const Value by_value, SortingOrder(rows));
  REAXIS_ASSIGN_OR_RETURN(const Value by_label, SortingOrder(TakeInRows(keys, by_value)));
  const Value sorted = TakeInRows(rows, TakeInRows(by_value, by_label));
  const Value each_row = counts[0].Reshaped({rows.shape()[0], labels.groups});
  return Interpolate(quantiles, sorted, each_row).Converted(quantiles.dtype).Reshaped(shape);
}

}  // namespace reaxis
