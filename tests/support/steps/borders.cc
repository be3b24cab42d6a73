// The steps that lengthen or cut axes: pad, crop and split.
#include <algorithm>
#include <cstring>

#include "tests/support/step_model.h"

namespace reaxis::testing {
namespace {

// Position i of the result's axis holds position source(i) of the tensor's, or `filler` for -1.
Tensor Picked(const Tensor& tensor, Index axis, Index extent,
              absl::FunctionRef<Index(Index)> source, Real filler = 0) {
  TensorSpec spec = tensor.spec;
  const Index old_extent = std::exchange(spec.shape[axis], extent);
  const Index width = ElementSize(spec.dtype);
  const Index inner = ElementCount(std::span(spec.shape).subspan(axis + 1));
  NewTensor fill({spec.dtype, {}});
  fill.Set(0, filler);
  NewTensor result(spec);
  for (Index i = 0; i < ElementCount(spec.shape); ++i) {
    const Index position = source(i / inner % extent);
    const Index from = (i / inner / extent * old_extent + position) * inner + i % inner;
    std::memcpy(&result.bytes()[i * width],
                position < 0 ? fill.bytes().data() : &tensor.data.bytes[from * width], width);
  }
  return result.tensor();
}

Tensor Cut(const Tensor& tensor, Index axis, Index start, Index count) {
  return Picked(tensor, axis, count, [&](Index i) { return start + i; });
}

Indices ImageAxes(const Step& step, const Shape& shape) {
  const Indices usual = shape.size() == 1   ? Indices{0}
                        : shape.size() == 2 ? Indices{0, 1}
                                            : Indices{-3, -2};
  return AxesFromFront(step.Find<Indices>("axes").value_or(usual), shape);
}

template <typename List>
auto ItemFor(const Step& step, std::string_view name, std::size_t i) {
  const auto items = step.Get<List>(name);
  return items[items.size() == 1 ? 0 : i];
}

Tensor Pad(const Step& step, const Scope& scope) {
  Tensor tensor = scope.self;
  const Shape& shape = scope.self.spec.shape;
  const Indices axes = step.Has("widths") ? AxesFromFront(step.Find<Indices>("axes"), shape)
                                          : ImageAxes(step, shape);
  const auto mode = step.Get<std::string>("mode");
  const auto value = step.Get<Number>("value");
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const Index extent = shape[axes[i]];
    PadWidth width;
    if (step.Has("widths")) {
      width = ItemFor<std::vector<PadWidth>>(step, "widths", i);
    } else {
      const Index goal = step.Has("to") ? ItemFor<Indices>(step, "to", i)
                                        : RoundUp(extent, ItemFor<Indices>(step, "multiple", i));
      width.before = step.Get<bool>("center") ? (goal - extent) / 2 : 0;
      width.after = goal - extent - width.before;
    }
    const auto source = [&](Index position) -> Index {
      position -= width.before;
      if (mode == "constant") return position >= 0 && position < extent ? position : -1;
      if (mode == "edge" || extent == 1) return std::clamp<Index>(position, 0, extent - 1);
      while (position < 0 || position >= extent) {
        position = position < 0 ? -position : 2 * (extent - 1) - position;
      }
      return position;
    };
    tensor =
        Picked(tensor, axes[i], width.before + extent + width.after, source,
               value.kind == Number::Kind::kReal ? value.real : static_cast<Real>(value.integer));
  }
  return tensor;
}

std::optional<Step> DrawPad(Drawer& drawer) {
  Random& random = drawer.random();
  const Indices axes = drawer.SomeAxes(drawer.rank());
  if (axes.empty()) return std::nullopt;
  Step step("pad", {{"axes", drawer.Spell(axes, drawer.rank())}});
  if (ElementCount(drawer.shape()) > 0) {
    step.Set("mode", random.Pick({"constant", "edge", "reflect"}));
  }
  if (step.Get<std::string>("mode") == "constant" && random.OneIn(2)) {
    step.Set("value", Number::Real(1));
  }
  const auto width = [&] { return random.Pick({0, 1, 1, 2, 3, 7}); };
  if (random.OneIn(2)) {
    std::vector<PadWidth> widths(random.OneIn(3) ? 1 : axes.size());
    for (PadWidth& each : widths) each = {width(), width()};
    step.Set("widths", widths);
    return step;
  }
  const bool to_size = random.OneIn(2);
  Indices goals;
  for (const Index axis : axes) goals.push_back((to_size ? drawer.shape()[axis] : 1) + width());
  step.Set(to_size ? "to" : "multiple", goals);
  step.Set("center", random.OneIn(2));
  return step;
}

Tensor Crop(const Step& step, const Scope& scope) {
  Tensor tensor = scope.self;
  const Indices axes = ImageAxes(step, tensor.spec.shape);
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const Index size = ItemFor<Indices>(step, "size", i);
    tensor = Cut(tensor, axes[i], (tensor.spec.shape[axes[i]] - size) / 2, size);
  }
  return tensor;
}

std::optional<Step> DrawCrop(Drawer& drawer) {
  Step step("crop");
  if (drawer.rank() == 0 || drawer.random().OneIn(2)) {
    step.Set("axes", drawer.Spell(drawer.SomeAxes(drawer.rank()), drawer.rank()));
  }
  Indices sizes;
  for (const Index axis : ImageAxes(step, drawer.shape())) {
    sizes.push_back(drawer.random().Between((drawer.shape()[axis] + 1) / 2, drawer.shape()[axis]));
  }
  step.Set("size", sizes);
  return step;
}

std::vector<Expected> Split(const Step& step, const Scope& scope) {
  const Index axis = FromFront(step.Get<Index>("axis"), Rank(scope.self.spec.shape));
  const auto parts = step.Get<Index>("parts");
  std::vector<Expected> results;
  Index start = 0;
  for (const Index size : parts > 0 ? Indices(parts, scope.self.spec.shape[axis] / parts)
                                    : step.Get<Indices>("sizes")) {
    results.push_back(
        Expected::Bits(Cut(scope.self, axis, std::exchange(start, start + size), size)));
    results.back().tensor.name = Cat("part", results.size() - 1);
  }
  return results;
}

std::optional<Step> DrawSplit(Drawer& drawer) {
  if (drawer.rank() == 0 || !drawer.may_give_several()) return std::nullopt;
  const Index axis = drawer.Position(drawer.rank());
  const Index extent = drawer.shape()[axis];
  Step step("split", {{"axis", drawer.Spell(axis, drawer.rank())}});
  const Index parts = drawer.Divisor(extent);
  const Index first = drawer.random().Between(0, extent);
  parts <= 4 ? step.Set("parts", parts) : step.Set("sizes", Indices{first, extent - first});
  return step;
}

}  // namespace

std::vector<StepModel> BorderModels() {
  return {
      {"pad", Moving<Pad>, DrawPad, 2},
      {"crop", Moving<Crop>, DrawCrop},
      {"split", Split, DrawSplit},
  };
}

}  // namespace reaxis::testing
