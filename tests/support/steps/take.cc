// The steps that pick elements by index.
#include <algorithm>

#include "tests/support/step_model.h"

namespace reaxis::testing {
namespace {

// Element i of the result is element places[i] of the tensor.
Tensor ElementsAt(const Tensor& tensor, Shape shape, const std::vector<Index>& places) {
  NewTensor result({tensor.spec.dtype, std::move(shape)});
  const Index width = ElementSize(tensor.spec.dtype);
  auto to = result.bytes().begin();
  for (const Index place : places) {
    to = std::ranges::copy(tensor.data.bytes.subspan(place * width, width), to).out;
  }
  return result.tensor();
}

Tensor IndicesOf(const Step& step, const Scope& scope) {
  if (const auto index = step.Find<Index>("indices")) {
    return MakeTensor(DType::kInt64, {}, {static_cast<Real>(*index)});
  }
  const auto list = step.Find<Indices>("indices");
  if (!list) return scope.Find(step, "indices");
  return MakeTensor(DType::kInt64, {std::ssize(*list)}, {list->begin(), list->end()});
}

Tensor Take(const Step& step, const Scope& scope) {
  Shape shape = scope.self.spec.shape;
  const Index axis = FromFront(step.Get<Index>("axis"), Rank(shape));
  const Index extent = shape[axis];
  const Index outer = ElementCount(std::span(shape).first(axis));
  const Index inner = ElementCount(std::span(shape).subspan(axis + 1));
  const Tensor indices = IndicesOf(step, scope);
  const Numbers positions(indices);
  std::vector<Index> places;
  for (Index row = 0; row < outer; ++row) {
    for (Index i = 0; i < positions.size(); ++i) {
      const Index position = FromFront(static_cast<Index>(positions[i]), extent);
      for (Index column = 0; column < inner; ++column) {
        places.push_back((row * extent + position) * inner + column);
      }
    }
  }
  shape.insert(shape.erase(shape.begin() + axis), indices.spec.shape.begin(),
               indices.spec.shape.end());
  return ElementsAt(scope.self, shape, places);
}

Tensor TakeAlongAxis(const Step& step, const Scope& scope) {
  const Tensor given = scope.Find(step, "indices");
  Shape source_shape = scope.self.spec.shape;
  const Index axis = FromFront(step.Get<Index>("axis"), Rank(source_shape));
  const Index extent = std::exchange(source_shape[axis], 1);
  const Shape shape = source_shape = CommonShape(source_shape, given.spec.shape);
  source_shape[axis] = extent;
  const Tensor indices = Stretched(given, shape, 0);
  const Numbers positions(indices);
  const Index inner = ElementCount(std::span(shape).subspan(axis + 1));
  std::vector<Index> places;
  for (Index i = 0; i < positions.size(); ++i) {
    const Index position = FromFront(static_cast<Index>(positions[i]), extent);
    places.push_back((i / inner / shape[axis] * extent + position) * inner + i % inner);
  }
  return ElementsAt(Stretched(scope.self, source_shape, 0), shape, places);
}

TensorName DrawIndices(Drawer& drawer, const Shape& shape, Index extent) {
  return drawer.Add(RandomIntegers(drawer.random(), shape, -extent, extent - 1));
}

Argument SpellAxis(Drawer& drawer, Index axis) {
  if (drawer.rank() == 1 && drawer.random().OneIn(2)) return {};
  return drawer.Spell(axis, drawer.rank());
}

std::optional<Step> DrawTake(Drawer& drawer) {
  if (drawer.rank() == 0) return std::nullopt;
  Random& random = drawer.random();
  const Index axis = drawer.Position(drawer.rank());
  const Index extent = drawer.shape()[axis];
  const auto position = [&] { return drawer.Spell(drawer.Position(extent), extent); };
  Step step("take", {{"axis", SpellAxis(drawer, axis)}});
  if (extent == 0 || random.OneIn(3)) {
    Indices list(extent == 0 ? 0 : random.Between(0, 6));
    std::ranges::generate(list, position);
    step.Set("indices", extent > 0 && random.OneIn(6) ? Argument(position()) : Argument(list));
    return step;
  }
  const Index count = random.OneIn(2) ? extent : random.Between(1, 2 * extent);
  const Index rows = drawer.Divisor(count);
  const Shape shape = random.OneIn(10)  ? Shape()
                      : random.OneIn(3) ? Shape{rows, count / rows}
                                        : Shape{count};
  step.Set("indices", DrawIndices(drawer, shape, extent));
  return step;
}

std::optional<Step> DrawTakeAlongAxis(Drawer& drawer) {
  if (drawer.rank() == 0) return std::nullopt;
  Random& random = drawer.random();
  const Index axis = drawer.Position(drawer.rank());
  const Index extent = drawer.shape()[axis];
  if (extent == 0) return std::nullopt;
  Shape shape = drawer.SometimesUnit(drawer.shape());
  for (DimensionIndex other = 0; other < drawer.rank(); ++other) {
    if (drawer.shape()[other] == 1 && random.OneIn(3)) shape[other] = 2;
  }
  shape[axis] = random.OneIn(2) ? extent : random.Between(0, extent + 2);
  return Step("take_along_axis",
              {{"indices", DrawIndices(drawer, shape, extent)}, {"axis", SpellAxis(drawer, axis)}});
}

}  // namespace

std::vector<StepModel> TakeModels() {
  return {
      {"take", Moving<Take>, DrawTake, 2},
      {"take_along_axis", Moving<TakeAlongAxis>, DrawTakeAlongAxis},
  };
}

}  // namespace reaxis::testing
