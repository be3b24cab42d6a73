// The steps that go along one axis: sorts, the best few, and running sums.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "tests/support/groups.h"
#include "tests/support/step_model.h"

namespace reaxis::testing {
namespace {

// The first `keep` values of each row in order, and their indices.
std::vector<Expected> Ordered(const Tensor& x, Index given_axis, bool descending,
                              std::optional<Index> first) {
  const Rows rows(x, {FromFront(given_axis, Rank(x.spec.shape))});
  const Index keep = first.value_or(rows.length);
  const std::vector<Real> numbers = ValuesOf(rows.tensor);
  const Index width = ElementSize(x.spec.dtype);
  Shape shape = rows.kept;
  shape.push_back(keep);
  NewTensor values({x.spec.dtype, shape});
  NewTensor indices({DType::kInt64, shape});
  std::vector<Index> order(keep > 0 && rows.count > 0 ? rows.length : 0);
  for (Index row = 0; row < rows.count && keep > 0; ++row) {
    const Real* number = &numbers[row * rows.length];
    std::iota(order.begin(), order.end(), 0);
    const auto before = [&](Index a, Index b) {
      if (descending) std::swap(a, b);
      return number[a] < number[b] || (std::isnan(number[b]) && !std::isnan(number[a]));
    };
    std::ranges::sort(order,
                      [&](Index a, Index b) { return before(a, b) || (!before(b, a) && a < b); });
    for (Index i = 0; i < keep; ++i) {
      indices.Set(row * keep + i, order[i]);
      std::ranges::copy(
          rows.tensor.data.bytes.subspan((row * rows.length + order[i]) * width, width),
          &values.bytes()[(row * keep + i) * width]);
    }
  }
  return {Expected::Bits(Untransposed(values.tensor(), rows.order)),
          Expected::Bits(Untransposed(indices.tensor(), rows.order))};
}

template <int kResult>
std::vector<Expected> Sort(const Step& step, const Scope& scope) {
  return {Ordered(scope.self, step.Get<Index>("axis"), step.Get<bool>("descending"), {})[kResult]};
}

std::vector<Expected> Topk(const Step& step, const Scope& scope) {
  std::vector<Expected> results =
      Ordered(scope.self, step.Get<Index>("axis"), step.Get<bool>("largest"), step.Get<Index>("k"));
  results[0].tensor.name = "values";
  results[1].tensor.name = "indices";
  return results;
}

std::vector<Expected> Cumsum(const Step& step, const Scope& scope) {
  const Tensor x = scope.self.spec.shape.empty() ? Reshaped(scope.self, {1}) : scope.self;
  const DType dtype = x.spec.dtype;
  const Rows rows(x, {FromFront(step.Get<Index>("axis"), Rank(x.spec.shape))});
  const Numbers numbers(rows.tensor);
  const Index parts = IsComplex(dtype) ? 2 : 1;
  NewExpected result({WideType(dtype), rows.tensor.spec.shape});
  for (Index start = 0; start < numbers.size(); start += rows.length * parts) {
    for (Index part = 0; part < parts; ++part) {
      Sum sum;
      std::uint64_t wrapped = 0;
      for (Index i = start + part; i < start + rows.length * parts; i += parts) {
        if (IsInexact(dtype)) sum.Add(numbers[i]);
        const Answer answer =
            IsInexact(dtype) ? sum.answer() : Unwrapped(wrapped += Wrapped(numbers[i]), dtype);
        result.Set(i, answer.value, answer.scale);
      }
    }
  }
  return {Changed(result.expected(),
                  [&](const Tensor& tensor) { return Untransposed(tensor, rows.order); })};
}

bool HasOrder(const Drawer& drawer) { return drawer.rank() > 0 && !IsComplex(drawer.spec().dtype); }

template <int kResult>
std::optional<Step> DrawSort(Drawer& drawer) {
  if (!HasOrder(drawer)) return std::nullopt;
  Step step(kResult == 0 ? "sort" : "argsort", {{"descending", drawer.random().OneIn(2)}});
  if (!drawer.random().OneIn(3)) step.Set("axis", drawer.AnyAxis());
  return step;
}

std::optional<Step> DrawTopk(Drawer& drawer) {
  if (!HasOrder(drawer) || !drawer.may_give_several()) return std::nullopt;
  Random& random = drawer.random();
  const Index axis = drawer.AnyAxis();
  const Index extent = drawer.shape()[FromFront(axis, drawer.rank())];
  const Index k = random.Between(0, random.OneIn(3) ? extent : std::min<Index>(extent, 10));
  return Step("topk", {{"k", k}, {"axis", axis}, {"largest", random.OneIn(2)}});
}

std::optional<Step> DrawCumsum(Drawer& drawer) {
  Step step("cumsum");
  if (drawer.rank() > 1 || (drawer.rank() == 1 && drawer.random().OneIn(2))) {
    step.Set("axis", drawer.AnyAxis());
  }
  return step;
}

}  // namespace

std::vector<StepModel> OrderModels() {
  return {
      {"sort", Sort<0>, DrawSort<0>},
      {"argsort", Sort<1>, DrawSort<1>},
      {"topk", Topk, DrawTopk},
      {"cumsum", Cumsum, DrawCumsum},
  };
}

}  // namespace reaxis::testing
