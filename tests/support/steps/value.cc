// The steps that change values and keep the shape.
#include <algorithm>
#include <cmath>

#include "tests/support/groups.h"
#include "tests/support/step_model.h"

namespace reaxis::testing {
namespace {

std::vector<Expected> Cast(const Step& step, const Scope& scope) {
  return {Expected::Values(
      Casted(scope.self, step.Get<DType>("dtype"), step.Get<std::string>("round") == "nearest"))};
}

std::optional<Step> DrawCast(Drawer& drawer) {
  return Step("cast",
              {{"dtype", drawer.CastType()}, {"round", drawer.random().OneIn(3) ? "nearest" : ""}});
}

std::vector<Expected> Affine(const Step& step, const Scope& scope) {
  const bool standardize = !step.Has("scale") && !step.Has("offset");
  const auto factors = step.Get<std::vector<double>>(standardize ? "std" : "scale");
  const auto terms = step.Get<std::vector<double>>(standardize ? "mean" : "offset");
  const Shape& shape = scope.self.spec.shape;
  const Index axis = FromFront(step.Get<Index>("axis"), Rank(shape));
  const Index extent = shape.empty() ? 1 : shape[axis];
  const Index inner = shape.empty() ? 1 : DenseStrides(shape, 1)[axis];
  const Numbers x(scope.self);
  NewTensor result(scope.self.spec);
  for (Index i = 0; i < x.size();) {
    for (Index position = 0; position < extent; ++position) {
      const auto at = [&](const std::vector<double>& list, double otherwise) {
        return list.empty() ? otherwise : list[list.size() == 1 ? 0 : position];
      };
      const double factor = at(factors, 1);
      const double term = at(terms, 0);
      for (const Index end = i + inner; i < end; ++i) {
        const auto value = static_cast<double>(x[i]);
        result.Set(i, standardize ? (value - term) / factor : value * factor + term);
      }
    }
  }
  return {Expected::Values(result.tensor())};
}

std::optional<Step> DrawAffine(Drawer& drawer) {
  if (!IsFloat(drawer.spec().dtype)) return std::nullopt;
  Step step("affine");
  const Index axis = drawer.rank() > 0 ? drawer.Position(drawer.rank()) : -1;
  // A long list would not fit in a chain's text.
  const Index extent =
      axis >= 0 && drawer.shape()[axis] <= 500 ? std::max<Index>(drawer.shape()[axis], 1) : 1;
  if (axis >= 0) step.Set("axis", drawer.Spell(axis, drawer.rank()));
  const auto list = [&] {
    std::vector<double> values(drawer.random().OneIn(2) ? extent : 1);
    for (double& value : values) {
      value = (0.25 + drawer.random().Fraction()) * drawer.random().Pick({1, 1, -3});
    }
    return values;
  };
  const bool standardize = drawer.random().OneIn(2);
  const Index given = drawer.random().Pick({1, 2, 3, 3});
  if (given != 1) step.Set(standardize ? "std" : "scale", list());
  if (given != 2) step.Set(standardize ? "mean" : "offset", list());
  return step;
}

std::vector<Expected> Normalize(const Step& step, const Scope& scope) {
  const Tensor whole = Casted(scope.self, FloatType(scope.self.spec.dtype));
  const Rows rows(whole, SortedAxes(step.Find<Indices>("axes"), whole.spec.shape));
  const Numbers x(rows.tensor);
  NewExpected result(rows.tensor.spec);
  for (Index row = 0; row < rows.count; ++row) {
    const Group group{.x = x, .row = row, .length = rows.length};
    const Real norm = std::sqrt(group.SumOf([](Real each) { return each * each; }).value);
    group.ForEach([&](Real value, Index i) {
      const Answer quotient = Relative(norm == 0 ? value : value / norm);
      result.Set(row * rows.length + i, quotient.value, quotient.scale);
    });
  }
  return {Changed(result.expected(),
                  [&](const Tensor& tensor) { return Untransposed(tensor, rows.order); })};
}

std::optional<Step> DrawNormalize(Drawer& drawer) {
  if (IsComplex(drawer.spec().dtype)) return std::nullopt;
  return Step("normalize", {{"axes", drawer.FoldedAxes(drawer.rank())}});
}

}  // namespace

std::vector<StepModel> ValueModels() {
  return {
      {"cast", Cast, DrawCast, 2},
      {"affine", Affine, DrawAffine, 2},
      {"normalize", Normalize, DrawNormalize},
  };
}

}  // namespace reaxis::testing
