// Steps that work on each line of elements along one axis.
#include <algorithm>
#include <cmath>

#include "tests/support/groups.h"
#include "tests/support/step_model.h"

namespace reaxis::testing {
namespace {

Rows RowsOf(const Step& step, const Tensor& tensor) {
  return {tensor, {FromFront(step.Get<Index>("axis"), Rank(tensor.spec.shape))}};
}

template <bool kLogarithm>
std::vector<Expected> Softmax(const Step& step, const Scope& scope) {
  const DType dtype = FloatType(scope.self.spec.dtype);
  const DType working = dtype == DType::kFloat64 ? dtype : DType::kFloat32;
  const Rows rows = RowsOf(step, Casted(scope.self, working));
  const Numbers x(rows.tensor);
  NewExpected result(rows.tensor.spec);
  for (Index row = 0; row < rows.count; ++row) {
    const Group group{.x = x, .row = row, .length = rows.length};
    Real greatest = -kInf;
    group.ForEach([&](Real value, Index) { greatest = std::max(greatest, value); });
    // The distances from the greatest score are rounded, which docs/accuracy.md allows for.
    const auto distance = [&](Real value) {
      return working == DType::kFloat64
                 ? Real{static_cast<double>(value) - static_cast<double>(greatest)}
                 : RoundTo(working, value - greatest);
    };
    const Real total = group.SumOf([&](Real value) { return std::exp(distance(value)); }).value;
    group.ForEach([&](Real value, Index i) {
      const Real exact =
          kLogarithm ? distance(value) - std::log(total) : std::exp(distance(value)) / total;
      result.SetWithin(row * rows.length + i, exact,
                       8 * Ulp(working, kLogarithm ? std::max(-exact, Real{1}) : exact));
    });
  }
  return {Changed(result.expected(), [&](const Tensor& tensor) {
    return Untransposed(Casted(tensor, dtype), rows.order);
  })};
}

template <bool kLogarithm>
std::optional<Step> DrawSoftmax(Drawer& drawer) {
  if (drawer.rank() == 0 || IsComplex(drawer.spec().dtype)) return std::nullopt;
  return Step(kLogarithm ? "log_softmax" : "softmax", {{"axis", drawer.AnyAxis()}});
}

// The value of bit number `bit` of a row.
int Weight(const Step& step, Index bit) {
  return 1 << (step.Get<std::string>("bitorder") == "big" ? 7 - bit % 8 : bit % 8);
}

// Bytes for the same rows, of another length. `element` takes a row's first element and a position.
Tensor Bytes(const Rows& rows, Index length, absl::FunctionRef<int(Index, Index)> element) {
  Shape shape = rows.kept;
  shape.push_back(length);
  NewTensor result({DType::kUint8, shape});
  for (Index i = 0; i < ElementCount(shape); ++i) {
    result.Set(i, element(i / length * rows.length, i % length));
  }
  return Untransposed(result.tensor(), rows.order);
}

Tensor PackBits(const Step& step, const Scope& scope) {
  const Rows rows = RowsOf(step, scope.self);
  const Numbers x(rows.tensor);
  return Bytes(rows, (rows.length + 7) / 8, [&](Index first, Index position) {
    int byte = 0;
    for (Index bit = 8 * position; bit < std::min(8 * position + 8, rows.length); ++bit) {
      if (x[first + bit] != 0) byte += Weight(step, bit);
    }
    return byte;
  });
}

Tensor UnpackBits(const Step& step, const Scope& scope) {
  const Rows rows = RowsOf(step, scope.self);
  const Numbers x(rows.tensor);
  const Index count =
      FromFront(step.Find<Index>("count").value_or(8 * rows.length), 8 * rows.length);
  return Bytes(rows, count, [&](Index first, Index bit) {
    return (static_cast<int>(x[first + bit / 8]) & Weight(step, bit)) != 0 ? 1 : 0;
  });
}

std::optional<Step> DrawPackBits(Drawer& drawer) {
  if (drawer.rank() == 0 || IsInexact(drawer.spec().dtype)) return std::nullopt;
  return Step("packbits",
              {{"axis", drawer.AnyAxis()}, {"bitorder", drawer.random().Pick({"big", "little"})}});
}

std::optional<Step> DrawUnpackBits(Drawer& drawer) {
  if (drawer.rank() == 0 || drawer.spec().dtype != DType::kUint8) return std::nullopt;
  const Index axis = drawer.Position(drawer.rank());
  const Index bits = 8 * drawer.shape()[axis];
  Step step("unpackbits", {{"axis", drawer.Spell(axis, drawer.rank())},
                           {"bitorder", drawer.random().Pick({"big", "little"})}});
  if (drawer.random().OneIn(2)) step.Set("count", drawer.random().Between(-bits, bits));
  return step;
}

}  // namespace

std::vector<StepModel> AxisModels() {
  return {
      {"softmax", Softmax<false>, DrawSoftmax<false>},
      {"log_softmax", Softmax<true>, DrawSoftmax<true>},
      {"packbits", Moving<PackBits>, DrawPackBits},
      {"unpackbits", Moving<UnpackBits>, DrawUnpackBits, 3},
  };
}

}  // namespace reaxis::testing
