#include "tests/support/random_chain.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "core/base/status.h"
#include "core/ops/chain_text.h"
#include "core/ops/resolve.h"

namespace reaxis::testing {
namespace {

constexpr DimensionIndex kHighestRank = 7;

// Each Draw function gives a step that is valid for the flowing tensor, or nothing.
class Drawer {
 public:
  Drawer(Random& random, Index elements) : random_(random), room_(4 * elements) {
    flowing_ = {random_.OneIn(3) ? DType::kFloat32 : random_.Pick(AllDTypes()),
                DrawShape(elements)};
    case_.inputs.push_back(RandomValues(random_, flowing_));
  }

  Case Draw(Index steps) && {
    static constexpr std::optional<Step> (Drawer::* kDraws[])() = {
        &Drawer::Permute,   &Drawer::Permute, &Drawer::SwapAxes,  &Drawer::MoveAxis,
        &Drawer::Reshape,   &Drawer::Slice,   &Drawer::Slice,     &Drawer::Subtensor,
        &Drawer::Rearrange, &Drawer::Repeat,  &Drawer::Concat,    &Drawer::Stack,
        &Drawer::Put,       &Drawer::Cast,    &Drawer::Cast,      &Drawer::Affine,
        &Drawer::Affine,    &Drawer::Reduce,  &Drawer::Reduce,    &Drawer::Reduce,
        &Drawer::Compare,   &Drawer::Compare, &Drawer::Normalize,
    };
    while (std::ssize(case_.chain.steps) < steps) {
      last_ = std::ssize(case_.chain.steps) == steps - 1;
      const std::size_t inputs_before = case_.inputs.size();
      std::optional<Step> step = (this->*random_.Pick(kDraws))();
      if (!step || !Append(*std::move(step))) case_.inputs.resize(inputs_before);
    }
    return std::move(case_);
  }

 private:
  const Shape& shape() const { return flowing_.shape; }
  DimensionIndex rank() const { return Rank(shape()); }

  // Keeps the step unless its result is too large.
  bool Append(Step step) {
    case_.chain.steps.push_back(std::move(step));
    std::vector<InputSpec> inputs;
    for (const Tensor& input : case_.inputs) {
      inputs.push_back({input.name, input.spec});
      if (input.spec.shape.size() != 1 || input.spec.shape[0] > kMaxRank) continue;
      if (!IsInteger(input.spec.dtype)) continue;
      inputs.back().values.emplace();
      for (const Real value : ValuesOf(input)) {
        inputs.back().values->push_back(static_cast<Index>(RoundTo(DType::kInt64, value)));
      }
    }
    const absl::StatusOr<ResolvedChain> resolved = Resolve(case_.chain, inputs);
    if (!resolved.ok()) {
      CheckFailed(Cat(case_, " is refused: ", resolved.status().message()).c_str(), __FILE__,
                  __LINE__);
    }
    const TensorSpec& result = resolved->outputs[0].spec;
    const bool fits = Rank(result.shape) <= kHighestRank && Volume(result.shape) <= room_;
    if (fits) {
      flowing_ = result;
    } else {
      case_.chain.steps.pop_back();
    }
    return fits;
  }

  // The element count, were the empty axes not empty.
  static Index Volume(Shape shape) {
    std::ranges::replace(shape, 0, 1);
    return ElementCount(shape);
  }

  Shape DrawShape(Index elements) {
    const auto rank = static_cast<DimensionIndex>(random_.Pick({0, 1, 2, 2, 2, 3, 3, 3, 4, 4, 5}));
    if (elements < 100'000 && random_.OneIn(2)) return AwkwardShape(random_, rank, elements);
    Shape shape(std::max(rank, 1));
    Index axes_left = Rank(shape);
    for (const Index axis : random_.Permutation(Rank(shape))) {
      const double share = --axes_left == 0 ? 1 : random_.Fraction();
      shape[axis] = std::max<Index>(std::llround(std::pow(elements, share)), 1);
      elements /= shape[axis];
    }
    return shape;
  }

  DType RealType() {
    const DType dtype = random_.Pick(AllDTypes());
    return IsComplex(dtype) ? PartType(dtype) : dtype;
  }

  TensorName Add(Tensor tensor) {
    tensor.name = Cat("t", case_.inputs.size());
    case_.inputs.push_back(std::move(tensor));
    return case_.inputs.back().name;
  }

  // A tensor of this spec: a new input, or now and then one that is there already.
  TensorName Supply(const TensorSpec& spec) {
    if (spec == flowing_ && random_.OneIn(3)) return "self";
    const Tensor& old = case_.inputs[random_.Between(0, std::ssize(case_.inputs) - 1)];
    if (old.spec == spec && !old.name.empty() && random_.OneIn(2)) return old.name;
    return Add(RandomValues(random_, spec));
  }

  // Now and then counted from the end.
  Index Spell(Index position, Index count) {
    return random_.OneIn(3) ? position - count : position;
  }
  Indices Spell(Indices axes, Index count) {
    for (Index& axis : axes) axis = Spell(axis, count);
    return axes;
  }
  Index Position(Index count) { return random_.Between(0, count - 1); }

  Indices SomeAxes(Index count) {
    Indices axes = random_.Permutation(count);
    axes.resize(random_.OneIn(2) ? std::min<Index>(count, 1) : random_.Between(0, count));
    return axes;
  }

  Index Divisor(Index value) {
    if (value == 0) return random_.Between(1, 3);
    Index divisor = random_.Between(1, std::llround(std::sqrt(value)));
    while (value % divisor != 0) --divisor;
    return random_.OneIn(2) ? divisor : value / divisor;
  }

  std::optional<Step> Permute() {
    PermuteStep step{.inverse = random_.OneIn(4)};
    if (!random_.OneIn(6)) step.axes = Spell(random_.Permutation(rank()), rank());
    if (step.axes.empty() || !random_.OneIn(6)) return step;
    const DType dtype = random_.Pick({DType::kInt8, DType::kInt32, DType::kInt64});
    step.axes_from = Add(MakeTensor(dtype, {rank()}, {step.axes.begin(), step.axes.end()}));
    step.axes.clear();
    return step;
  }

  std::optional<Step> SwapAxes() {
    if (rank() == 0) return std::nullopt;
    return SwapAxesStep{Spell(Position(rank()), rank()), Spell(Position(rank()), rank())};
  }

  std::optional<Step> MoveAxis() {
    MoveAxisStep step{Spell(SomeAxes(rank()), rank()), Spell(random_.Permutation(rank()), rank())};
    step.destination.resize(step.source.size());
    return step;
  }

  std::optional<Step> Reshape() {
    Shape extents = {ElementCount(shape())};
    for (Index splits = random_.Between(0, 3); splits > 0; --splits) {
      const Index axis = Position(Rank(extents));
      const Index divisor = Divisor(extents[axis]);
      extents[axis] /= divisor;
      extents.insert(extents.begin() + axis, divisor);
    }
    if (ElementCount(extents) > 0 && random_.OneIn(2)) extents[Position(Rank(extents))] = -1;
    return ReshapeStep{extents};
  }

  SliceStep::Item SliceItem(Index extent) {
    if (extent > 0 && random_.OneIn(8)) return Spell(Position(extent), extent);
    const auto sometimes = [&](Index value) {
      return random_.OneIn(2) ? std::optional(value) : std::nullopt;
    };
    SliceStep::Range range{.step = sometimes(random_.Pick({1, -1, -1, 2, -2, 3, 17}))};
    // Mostly near the ends, so that much is left.
    const Index reach = random_.OneIn(8) ? extent + 2 : extent / 4;
    range.start = sometimes(Spell(random_.Between(0, reach), extent));
    range.stop = sometimes(extent - random_.Between(0, reach));
    if (range.step.value_or(1) < 0) std::swap(range.start, range.stop);
    return range;
  }

  std::optional<Step> Slice() {
    SliceStep step;
    const Index skip_from = random_.Between(0, rank());
    const Index skip_to = random_.OneIn(2) ? skip_from : random_.Between(skip_from, rank());
    for (Index axis = 0; axis < rank(); ++axis) {
      if (random_.OneIn(10)) step.items.emplace_back(SliceStep::NewAxis{});
      if (axis == skip_from) step.items.emplace_back(SliceStep::Ellipsis{});
      if (axis < skip_from || axis >= skip_to) step.items.push_back(SliceItem(shape()[axis]));
    }
    return step;
  }

  std::optional<Step> Subtensor() {
    const Indices axes = SomeAxes(rank());
    Shape counted = shape();
    for (const Index axis : axes) counted[axis] = 1;
    const Index count = ElementCount(counted);
    if (count == 0) return std::nullopt;
    return SubtensorStep{Spell(Position(count), count), Spell(axes, rank())};
  }

  // Splits some axes, then drops and adds some, and groups the rest in a new order.
  RearrangeStep Pattern(bool drops, bool adds) {
    RearrangeStep step;
    std::vector<std::string> names;
    const Index ellipsis_at = random_.OneIn(3) ? random_.Between(0, rank()) : -1;
    for (Index axis = 0; axis < rank(); ++axis) {
      if (axis == ellipsis_at) {
        step.pattern += names.emplace_back("...") + " ";
        axis += random_.Between(0, rank() - axis);
        if (axis == rank()) break;
      }
      if (shape()[axis] == 1 && random_.OneIn(2)) {
        step.pattern += random_.Pick({"1 ", "() "});
      } else if (random_.OneIn(3)) {
        names.insert(names.end(), {Cat("a", axis), Cat("b", axis)});
        step.pattern += Cat("(a", axis, " b", axis, ") ");
        step.sizes.push_back({Cat(random_.Pick({"a", "b"}), axis), Divisor(shape()[axis])});
      } else {
        step.pattern += names.emplace_back(Cat("a", axis)) + " ";
      }
    }
    if (drops) std::erase_if(names, [&](const std::string&) { return random_.OneIn(3); });
    if (adds && random_.OneIn(2)) names.emplace_back(random_.Pick({"2", "3"}));
    if (adds && random_.OneIn(2)) {
      step.sizes.push_back({names.emplace_back("copies"), random_.Pick({0, 1, 2, 2, 3, 3, 17})});
    }
    if (random_.OneIn(4)) names.emplace_back("1");
    step.pattern += "->";
    const Indices order = random_.Permutation(std::ssize(names));
    for (std::size_t i = 0; i < order.size(); ++i) {
      const std::string& name = names[order[i]];
      const bool grouped = i + 1 < order.size() && random_.OneIn(3);
      step.pattern += grouped ? Cat(" (", name, " ", names[order[++i]], ")") : Cat(" ", name);
    }
    return step;
  }

  std::optional<Step> Rearrange() { return Pattern(false, false); }

  std::optional<Step> Repeat() {
    const auto [pattern, sizes] = Pattern(false, true);
    return RepeatStep{pattern, sizes};
  }

  std::optional<Step> Concat() {
    if (rank() == 0) return std::nullopt;
    const Index axis = Position(rank());
    ConcatStep step{.axis = Spell(axis, rank())};
    for (Index parts = random_.Pick({0, 1, 1, 1, 2, 3}); parts > 0; --parts) {
      TensorSpec part = flowing_;
      if (random_.OneIn(2)) part.shape[axis] = random_.Between(0, shape()[axis] + 1);
      step.others.push_back(Supply(part));
    }
    return step;
  }

  std::optional<Step> Stack() {
    StackStep step{.axis = Spell(Position(rank() + 1), rank() + 1)};
    for (Index parts = random_.Between(0, 3); parts > 0; --parts) {
      step.others.push_back(Supply(flowing_));
    }
    return step;
  }

  std::optional<Step> Put() {
    if (rank() == 0) return std::nullopt;
    const Index axis = Position(rank());
    const Index extent = shape()[axis];
    if (extent == 0) return std::nullopt;
    TensorSpec slice = flowing_;
    slice.shape.erase(slice.shape.begin() + axis);
    return PutStep{Supply(slice), Spell(Position(extent), extent), Spell(axis, rank())};
  }

  DType CastType() {
    if (IsComplex(flowing_.dtype)) return random_.Pick({DType::kComplex64, DType::kComplex128});
    return random_.OneIn(3) ? DType::kFloat32 : random_.Pick(AllDTypes());
  }

  std::optional<Step> Cast() { return CastStep{CastType(), random_.OneIn(3)}; }

  std::optional<Step> Affine() {
    if (!IsFloat(flowing_.dtype)) return std::nullopt;
    AffineStep step;
    const Index axis = rank() > 0 ? Position(rank()) : -1;
    // A long list would not fit in a chain's text.
    const Index extent = axis >= 0 && shape()[axis] <= 500 ? std::max<Index>(shape()[axis], 1) : 1;
    if (axis >= 0) step.axis = Spell(axis, rank());
    const auto list = [&] {
      std::vector<double> values(random_.OneIn(2) ? extent : 1);
      for (double& value : values) value = (0.25 + random_.Fraction()) * random_.Pick({1, 1, -3});
      return values;
    };
    const bool standardize = random_.OneIn(2);
    const Index given = random_.Pick({1, 2, 3, 3});
    if (given != 1) (standardize ? step.std : step.scale) = list();
    if (given != 2) (standardize ? step.mean : step.offset) = list();
    return step;
  }

  std::optional<Indices> FoldedAxes(Index count) {
    return random_.OneIn(8) ? std::nullopt : std::optional(Spell(SomeAxes(count), count));
  }

  std::optional<Step> Normalize() {
    if (IsComplex(flowing_.dtype)) return std::nullopt;
    return NormalizeStep{FoldedAxes(rank())};
  }

  std::optional<Step> Reduce() {
    ReduceStep step{.skip_nan = random_.OneIn(4)};
    for (Index ops = last_ && random_.OneIn(3) ? 3 : 1; ops > 0; --ops) {
      const ReduceOp op = IsComplex(flowing_.dtype)
                              ? random_.Pick({ReduceOp::kSum, ReduceOp::kMean})
                              : random_.Pick(AllReduceOps());
      if (NeedsAnElement(op) && ElementCount(shape()) == 0) return std::nullopt;
      if (TakesDdof(op)) step.ddof = random_.Pick({0.0, 1.0, 1.0, 2.5});
      if (std::ranges::count(step.ops, op) == 0) step.ops.push_back(op);
    }
    if (random_.OneIn(5)) {
      const auto [pattern, sizes] = Pattern(true, false);
      step.pattern = pattern;
      step.sizes = sizes;
    } else {
      step.axes = FoldedAxes(rank());
      step.keepdims = random_.OneIn(3);
    }
    if (random_.OneIn(6)) step.dtype = CastType();
    if (random_.OneIn(4)) {
      TensorSpec mask{random_.OneIn(2) ? DType::kBool : RealType(), SometimesUnit(shape())};
      if (random_.OneIn(2)) mask.shape.resize(random_.Between(0, rank()));
      step.mask = Supply(mask);
    }
    return step;
  }

  Shape SometimesUnit(Shape extents) {
    for (Index& extent : extents) extent = random_.OneIn(5) ? 1 : extent;
    return extents;
  }

  std::optional<Step> Compare() {
    if (IsComplex(flowing_.dtype)) return std::nullopt;
    CompareStep step{.op = random_.Pick(AllCompareOps()), .all_pairs = random_.OneIn(2)};
    TensorSpec other{random_.OneIn(4) ? RealType() : flowing_.dtype};
    if (step.all_pairs) {
      const Indices axes = SomeAxes(rank());
      const Index other_rank = Rank(axes) + random_.Between(0, 2);
      Indices other_axes = random_.Permutation(other_rank);
      other_axes.resize(axes.size());
      const Index kept_elements = std::min<Index>(8 * room_ / Volume(shape()), 70);
      other.shape = AwkwardShape(random_, static_cast<DimensionIndex>(other_rank), kept_elements);
      for (std::size_t i = 0; i < axes.size(); ++i) other.shape[other_axes[i]] = shape()[axes[i]];
      if (Volume(other.shape) > room_) return std::nullopt;
      step.axes = Spell(axes, rank());
      step.other_axes = Spell(other_axes, other_rank);
    } else {
      other.shape = SometimesUnit(shape());
      if (random_.OneIn(3)) {
        other.shape.erase(other.shape.begin(), other.shape.begin() + random_.Between(0, rank()));
      } else if (random_.OneIn(6)) {
        other.shape.insert(other.shape.begin(), 2);
      }
      step.axes = FoldedAxes(std::max(rank(), Rank(other.shape)));
      step.keepdims = random_.OneIn(3);
    }
    step.other = Supply(other);
    return step;
  }

  Random& random_;
  Index room_;
  Case case_;
  TensorSpec flowing_;
  bool last_ = false;
};

}  // namespace

Case RandomCase(Random& random, Index elements, Index max_steps) {
  const Index steps = random.Between(1, max_steps);
  return Drawer(random, elements).Draw(steps);
}

std::string ToText(const Case& drawn) {
  std::string text = Cat(drawn.chain, " on ", drawn.inputs[0].spec);
  for (const Tensor& input : std::span(drawn.inputs).subspan(1)) {
    text += Cat(", @", input.name, " ", input.spec);
  }
  return text;
}

}  // namespace reaxis::testing
