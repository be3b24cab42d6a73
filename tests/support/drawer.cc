#include "tests/support/drawer.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace reaxis::testing {

Index Volume(Shape shape) {
  std::ranges::replace(shape, 0, 1);
  return ElementCount(shape);
}

TensorName Drawer::Add(Tensor tensor) {
  tensor.name = Cat("t", inputs_.size());
  inputs_.push_back(std::move(tensor));
  return inputs_.back().name;
}

std::vector<Tensor> Drawer::Named() const {
  std::vector<Tensor> named(inputs_.begin() + 1, inputs_.end());
  named.insert(named.end(), values_.begin(), values_.end());
  return named;
}

TensorName Drawer::Supply(const TensorSpec& spec) {
  if (spec == spec_ && random_.OneIn(3)) return TensorName(kSelfName);
  if (spec == inputs_[0].spec && random_.OneIn(4)) return TensorName(kFirstInputName);
  for (const Tensor& old : Named()) {
    if (old.spec == spec && random_.OneIn(2)) return old.name;
  }
  return Add(RandomValues(random_, spec));
}

Indices Drawer::Spell(Indices axes, Index count) {
  for (Index& axis : axes) axis = Spell(axis, count);
  return axes;
}

Indices Drawer::SomeAxes(Index count) {
  Indices axes = random_.Permutation(count);
  axes.resize(random_.OneIn(2) ? std::min<Index>(count, 1) : random_.Between(0, count));
  return axes;
}

Argument Drawer::FoldedAxes(Index count) {
  return random_.OneIn(8) ? Argument() : Argument(Spell(SomeAxes(count), count));
}

Index Drawer::Divisor(Index value) {
  if (value == 0) return random_.Between(1, 3);
  Index divisor = random_.Between(1, std::llround(std::sqrt(value)));
  while (value % divisor != 0) --divisor;
  return random_.OneIn(2) ? divisor : value / divisor;
}

Shape Drawer::SometimesUnit(Shape extents) {
  for (Index& extent : extents) extent = random_.OneIn(5) ? 1 : extent;
  return extents;
}

DType Drawer::RealType() {
  const DType dtype = random_.Pick(AllDTypes());
  return IsComplex(dtype) ? PartType(dtype) : dtype;
}

DType Drawer::CastType() {
  if (IsComplex(spec_.dtype)) return random_.Pick({DType::kComplex64, DType::kComplex128});
  return random_.OneIn(3) ? DType::kFloat32 : random_.Pick(AllDTypes());
}

}  // namespace reaxis::testing
