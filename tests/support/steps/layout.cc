// The steps that only change which element is where.
#include <algorithm>
#include <map>
#include <utility>

#include "tests/support/pattern_axes.h"
#include "tests/support/step_model.h"

namespace reaxis::testing {
namespace {

// The positions that a range picks, by trying each.
std::vector<Index> PositionsOf(const SliceRange& range, Index extent) {
  const Index step = range.step.value_or(1);
  const bool up = step > 0;
  const Index start = range.start ? FromFront(*range.start, extent) : up ? 0 : extent;
  const Index stop = range.stop ? FromFront(*range.stop, extent) : up ? extent : -1;
  const Index first = up ? std::max<Index>(start, 0) : std::min(start, extent - 1);
  std::vector<Index> positions;
  for (Index i = first; i >= 0 && i < extent && (up ? i < stop : i > stop); i += up ? 1 : -1) {
    if ((i - first) % step == 0) positions.push_back(i);
  }
  return positions;
}

Tensor Permute(const Step& step, const Scope& scope) {
  const Shape& shape = scope.self.spec.shape;
  auto axes = step.Get<Indices>("axes");
  if (const auto name = step.Find<TensorName>("axes")) {
    const std::vector<Real> values = ValuesOf(scope.Find(*name));
    axes.assign(values.begin(), values.end());
  } else if (axes.empty()) {
    axes = RemainingAxes({}, shape);
    std::ranges::reverse(axes);
  }
  axes = AxesFromFront(axes, shape);
  return step.Get<bool>("inverse") ? Untransposed(scope.self, axes) : Transposed(scope.self, axes);
}

std::optional<Step> DrawPermute(Drawer& drawer) {
  Random& random = drawer.random();
  Step step("permute", {{"inverse", random.OneIn(4)}});
  if (random.OneIn(6)) return step;
  const Indices axes = drawer.Spell(random.Permutation(drawer.rank()), drawer.rank());
  step.Set("axes", axes);
  if (axes.empty() || !random.OneIn(6)) return step;
  const DType dtype = random.Pick({DType::kInt8, DType::kInt32, DType::kInt64});
  step.Set("axes", drawer.Add(MakeTensor(dtype, {drawer.rank()}, {axes.begin(), axes.end()})));
  return step;
}

Tensor SwapAxes(const Step& step, const Scope& scope) {
  Indices axes = RemainingAxes({}, scope.self.spec.shape);
  std::swap(axes[FromFront(step.Get<Index>("axis1"), Rank(axes))],
            axes[FromFront(step.Get<Index>("axis2"), Rank(axes))]);
  return Transposed(scope.self, axes);
}

std::optional<Step> DrawSwapAxes(Drawer& drawer) {
  if (drawer.rank() == 0) return std::nullopt;
  return Step("swapaxes", {{"axis1", drawer.AnyAxis()}, {"axis2", drawer.AnyAxis()}});
}

Tensor MoveAxis(const Step& step, const Scope& scope) {
  const Shape& shape = scope.self.spec.shape;
  const Indices sources = AxesFromFront(step.Get<Indices>("source"), shape);
  const Indices destinations = AxesFromFront(step.Get<Indices>("destination"), shape);
  std::map<Index, Index> source_at;
  for (std::size_t i = 0; i < sources.size(); ++i) source_at[destinations[i]] = sources[i];
  Indices axes = RemainingAxes(sources, shape);
  for (const auto& [destination, source] : source_at) {
    axes.insert(axes.begin() + destination, source);
  }
  return Transposed(scope.self, axes);
}

std::optional<Step> DrawMoveAxis(Drawer& drawer) {
  const Index rank = drawer.rank();
  const Indices source = drawer.Spell(drawer.SomeAxes(rank), rank);
  Indices destination = drawer.Spell(drawer.random().Permutation(rank), rank);
  destination.resize(source.size());
  return Step("moveaxis", {{"source", source}, {"destination", destination}});
}

Tensor Reshape(const Step& step, const Scope& scope) {
  const auto written = step.Get<Shape>("shape");
  Shape shape = written;
  for (Index& extent : shape) {
    if (extent == -1) extent = ElementCount(scope.self.spec.shape) / -ElementCount(written);
  }
  return Reshaped(scope.self, shape);
}

std::optional<Step> DrawReshape(Drawer& drawer) {
  Shape extents = {ElementCount(drawer.shape())};
  for (Index splits = drawer.random().Between(0, 3); splits > 0; --splits) {
    const Index axis = drawer.Position(Rank(extents));
    const Index divisor = drawer.Divisor(extents[axis]);
    extents[axis] /= divisor;
    extents.insert(extents.begin() + axis, divisor);
  }
  if (ElementCount(extents) > 0 && drawer.random().OneIn(2)) {
    extents[drawer.Position(Rank(extents))] = -1;
  }
  return Step("reshape", {{"shape", extents}});
}

Tensor Slice(const Step& step, const Scope& scope) {
  const Shape& whole = scope.self.spec.shape;
  auto items = step.Get<std::vector<SliceItem>>("indices");
  auto ellipsis = std::ranges::find(items, SliceItem(SliceMark::kEllipsis));
  if (ellipsis != items.end()) ellipsis = items.erase(ellipsis);
  const Index new_axes = std::ranges::count(items, SliceItem(SliceMark::kNewAxis));
  items.insert(ellipsis, Rank(whole) + new_axes - std::ssize(items), SliceRange{});

  const Indices dense = DenseStrides(whole, 1);
  Shape shape;
  Indices strides;
  Index first = 0;
  DimensionIndex axis = 0;
  for (const SliceItem& item : items) {
    if (const auto* index = std::get_if<Index>(&item)) {
      first += FromFront(*index, whole[axis]) * dense[axis];
      ++axis;
    } else if (const auto* range = std::get_if<SliceRange>(&item)) {
      const std::vector<Index> positions = PositionsOf(*range, whole[axis]);
      if (!positions.empty()) first += positions[0] * dense[axis];
      shape.push_back(std::ssize(positions));
      strides.push_back(positions.size() > 1 ? (positions[1] - positions[0]) * dense[axis] : 0);
      ++axis;
    } else {
      shape.push_back(1);
      strides.push_back(0);
    }
  }
  return Gathered(scope.self, shape, strides, first);
}

SliceItem DrawSliceItem(Drawer& drawer, Index extent) {
  if (extent > 0 && drawer.random().OneIn(8)) return drawer.Spell(drawer.Position(extent), extent);
  const auto sometimes = [&](Index value) {
    return drawer.random().OneIn(2) ? std::optional(value) : std::nullopt;
  };
  SliceRange range{.step = sometimes(drawer.random().Pick({1, -1, -1, 2, -2, 3, 17}))};
  // Mostly near the ends, so that much is left.
  const Index reach = drawer.random().OneIn(8) ? extent + 2 : extent / 4;
  range.start = sometimes(drawer.Spell(drawer.random().Between(0, reach), extent));
  range.stop = sometimes(extent - drawer.random().Between(0, reach));
  if (range.step.value_or(1) < 0) std::swap(range.start, range.stop);
  return range;
}

std::optional<Step> DrawSlice(Drawer& drawer) {
  std::vector<SliceItem> items;
  const Index skip_from = drawer.random().Between(0, drawer.rank());
  const Index skip_to =
      drawer.random().OneIn(2) ? skip_from : drawer.random().Between(skip_from, drawer.rank());
  for (Index axis = 0; axis < drawer.rank(); ++axis) {
    if (drawer.random().OneIn(10)) items.emplace_back(SliceMark::kNewAxis);
    if (axis == skip_from) items.emplace_back(SliceMark::kEllipsis);
    if (axis < skip_from || axis >= skip_to) {
      items.push_back(DrawSliceItem(drawer, drawer.shape()[axis]));
    }
  }
  return Step("slice", {{"indices", items}});
}

Tensor Subtensor(const Step& step, const Scope& scope) {
  const Shape& whole = scope.self.spec.shape;
  Indices order = RemainingAxes(AxesFromFront(step.Get<Indices>("axes"), whole), whole);
  Shape stacked = {1};
  for (const Index axis : order) stacked[0] *= whole[axis];
  for (const Index axis : RemainingAxes(order, whole)) {
    order.push_back(axis);
    stacked.push_back(whole[axis]);
  }
  const std::vector<SliceItem> items = {step.Get<Index>("index")};
  return Slice(Step("slice", {{"indices", items}}),
               {Reshaped(Transposed(scope.self, order), stacked)});
}

std::optional<Step> DrawSubtensor(Drawer& drawer) {
  const Indices axes = drawer.SomeAxes(drawer.rank());
  Shape counted = drawer.shape();
  for (const Index axis : axes) counted[axis] = 1;
  const Index count = ElementCount(counted);
  if (count == 0) return std::nullopt;
  return Step("subtensor", {{"index", drawer.Spell(drawer.Position(count), count)},
                            {"axes", drawer.Spell(axes, drawer.rank())}});
}

Tensor Rearrange(const Step& step, const Scope& scope) {
  const PatternAxes pattern(step, scope.self.spec.shape);
  Tensor split = Reshaped(scope.self, pattern.Split());
  // The left side's unit axes count as reduced.
  Shape kept;
  for (const Index axis : RemainingAxes(pattern.Reduced(), split.spec.shape)) {
    kept.push_back(split.spec.shape[axis]);
  }
  return pattern.Arrange(Reshaped(split, kept));
}

std::optional<Step> DrawRearrange(Drawer& drawer) {
  return WithPattern(Step("rearrange"), drawer, false, false);
}

std::optional<Step> DrawRepeat(Drawer& drawer) {
  return WithPattern(Step("repeat"), drawer, false, true);
}

}  // namespace

std::vector<StepModel> LayoutModels() {
  return {
      {"permute", Moving<Permute>, DrawPermute, 2},
      {"swapaxes", Moving<SwapAxes>, DrawSwapAxes},
      {"moveaxis", Moving<MoveAxis>, DrawMoveAxis},
      {"reshape", Moving<Reshape>, DrawReshape},
      {"slice", Moving<Slice>, DrawSlice, 2},
      {"subtensor", Moving<Subtensor>, DrawSubtensor},
      {"rearrange", Moving<Rearrange>, DrawRearrange},
      {"repeat", Moving<Rearrange>, DrawRepeat},
  };
}

}  // namespace reaxis::testing
