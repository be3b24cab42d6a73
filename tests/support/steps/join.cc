// The steps that lay tensors end to end.
#include <algorithm>
#include <utility>

#include "tests/support/step_model.h"

namespace reaxis::testing {
namespace {

// Each part is `rows` rows of bytes; a row of the result is those of the parts, end to end.
Tensor JoinRows(const std::vector<Tensor>& parts, Shape shape, Index axis) {
  const Index rows = ElementCount(std::span(shape).first(axis));
  NewTensor result({parts[0].spec.dtype, std::move(shape)});
  auto to = result.bytes().begin();
  for (Index row = 0; row < rows; ++row) {
    for (const Tensor& part : parts) {
      const Index length = std::ssize(part.data.bytes) / rows;
      to = std::ranges::copy(part.data.bytes.subspan(row * length, length), to).out;
    }
  }
  return result.tensor();
}

std::vector<Tensor> PartsOf(const Step& step, const Scope& scope) {
  std::vector<Tensor> parts = {scope.self};
  for (const TensorName& name : step.Get<std::vector<TensorName>>("tensors")) {
    parts.push_back(scope.Find(name));
  }
  return parts;
}

Tensor Concat(const Step& step, const Scope& scope) {
  const std::vector<Tensor> parts = PartsOf(step, scope);
  Shape shape = scope.self.spec.shape;
  const Index axis = FromFront(step.Get<Index>("axis"), Rank(shape));
  shape[axis] = 0;
  for (const Tensor& part : parts) shape[axis] += part.spec.shape[axis];
  return JoinRows(parts, shape, axis);
}

std::optional<Step> DrawConcat(Drawer& drawer) {
  if (drawer.rank() == 0) return std::nullopt;
  const Index axis = drawer.Position(drawer.rank());
  std::vector<TensorName> others;
  for (Index parts = drawer.random().Pick({0, 1, 1, 1, 2, 3}); parts > 0; --parts) {
    TensorSpec part = drawer.spec();
    if (drawer.random().OneIn(2)) {
      part.shape[axis] = drawer.random().Between(0, drawer.shape()[axis] + 1);
    }
    others.push_back(drawer.Supply(part));
  }
  return Step("concat", {{"tensors", others}, {"axis", drawer.Spell(axis, drawer.rank())}});
}

Tensor Stack(const Step& step, const Scope& scope) {
  const std::vector<Tensor> parts = PartsOf(step, scope);
  Shape shape = scope.self.spec.shape;
  const Index axis = FromFront(step.Get<Index>("axis"), Rank(shape) + 1);
  shape.insert(shape.begin() + axis, std::ssize(parts));
  return JoinRows(parts, shape, axis);
}

std::optional<Step> DrawStack(Drawer& drawer) {
  std::vector<TensorName> others;
  const Index axis = drawer.Spell(drawer.Position(drawer.rank() + 1), drawer.rank() + 1);
  for (Index parts = drawer.random().Between(0, 3); parts > 0; --parts) {
    others.push_back(drawer.Supply(drawer.spec()));
  }
  return Step("stack", {{"tensors", others}, {"axis", axis}});
}

Tensor Put(const Step& step, const Scope& scope) {
  const Shape& shape = scope.self.spec.shape;
  const Index axis = FromFront(step.Get<Index>("axis"), Rank(shape));
  const Index length = DenseStrides(shape, ElementSize(scope.self.spec.dtype))[axis];
  const Tensor replacement = scope.Find(step, "value");
  const std::span<const std::byte> value = replacement.data.bytes;
  NewTensor result(scope.self.spec);
  std::ranges::copy(scope.self.data.bytes, result.bytes().begin());
  for (Index row = 0; row * length < std::ssize(value); ++row) {
    const Index slice = row * shape[axis] + FromFront(step.Get<Index>("index"), shape[axis]);
    std::ranges::copy(value.subspan(row * length, length), &result.bytes()[slice * length]);
  }
  return result.tensor();
}

std::optional<Step> DrawPut(Drawer& drawer) {
  if (drawer.rank() == 0) return std::nullopt;
  const Index axis = drawer.Position(drawer.rank());
  const Index extent = drawer.shape()[axis];
  if (extent == 0) return std::nullopt;
  TensorSpec slice = drawer.spec();
  slice.shape.erase(slice.shape.begin() + axis);
  return Step("put", {{"value", drawer.Supply(slice)},
                      {"index", drawer.Spell(drawer.Position(extent), extent)},
                      {"axis", drawer.Spell(axis, drawer.rank())}});
}

}  // namespace

std::vector<StepModel> JoinModels() {
  return {
      {"concat", Moving<Concat>, DrawConcat},
      {"stack", Moving<Stack>, DrawStack},
      {"put", Moving<Put>, DrawPut},
  };
}

}  // namespace reaxis::testing
