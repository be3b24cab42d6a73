#include <algorithm>
#include <cstring>
#include <numeric>
#include <utility>

#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "core/base/status.h"
#include "tests/support/reference_steps.h"

namespace reaxis::testing {
namespace {

template <std::size_t kWidth>
void CopyRow(const std::byte* from, Index stride, Index count, std::byte* to) {
  for (Index i = 0; i < count; ++i) {
    std::memcpy(to + i * kWidth, from + i * stride * static_cast<Index>(kWidth), kWidth);
  }
}

// Element [i, j, ...] of the result is element first + i * strides[0] + j * strides[1] + ...
Tensor Gather(const Tensor& tensor, Shape shape, Indices strides, Index first = 0) {
  NewTensor result({tensor.spec.dtype, shape});
  const Index width = ElementSize(tensor.spec.dtype);
  const auto copy_row = width == 1   ? CopyRow<1>
                        : width == 2 ? CopyRow<2>
                        : width == 4 ? CopyRow<4>
                        : width == 8 ? CopyRow<8>
                                     : CopyRow<16>;
  if (shape.empty()) shape = strides = {1};
  const Index count = ElementCount(shape);
  Indices position(shape.size());
  for (Index done = 0; done < count; done += shape.back()) {
    copy_row(&tensor.data.bytes[first * width], strides.back(), shape.back(),
             &result.bytes()[done * width]);
    for (DimensionIndex axis = Rank(shape) - 2; axis >= 0; --axis) {
      first += strides[axis];
      if (++position[axis] < shape[axis]) break;
      first -= strides[axis] * std::exchange(position[axis], 0);
    }
  }
  return result.tensor();
}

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

std::vector<Tensor> PartsOf(const std::vector<TensorName>& others, const Scope& scope) {
  std::vector<Tensor> parts = {scope.self};
  for (const TensorName& name : others) parts.push_back(scope.Find(name));
  return parts;
}

// The positions that a range picks, by trying each.
std::vector<Index> PositionsOf(const SliceStep::Range& range, Index extent) {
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

}  // namespace

Indices AxesFromFront(const std::optional<Indices>& axes, const Shape& shape) {
  Indices result = axes ? *axes : RemainingAxes({}, shape);
  for (Index& axis : result) axis = FromFront(axis, Rank(shape));
  return result;
}

Indices RemainingAxes(const Indices& axes, const Shape& shape) {
  Indices rest(shape.size());
  std::iota(rest.begin(), rest.end(), 0);
  for (const Index axis : axes) rest.erase(std::ranges::find(rest, axis));
  return rest;
}

Tensor Reshaped(Tensor tensor, Shape shape) {
  REAXIS_CHECK(ElementCount(shape) == ElementCount(tensor.spec.shape));
  tensor.spec.shape = std::move(shape);
  return tensor;
}

Tensor Transposed(const Tensor& tensor, const Indices& axes) {
  if (std::ranges::is_sorted(axes)) return tensor;
  const Indices dense = DenseStrides(tensor.spec.shape, 1);
  Shape shape;
  Indices strides;
  for (const Index axis : axes) {
    shape.push_back(tensor.spec.shape[axis]);
    strides.push_back(dense[axis]);
  }
  return Gather(tensor, shape, strides);
}

Tensor Stretched(const Tensor& tensor, const Shape& shape, DimensionIndex first_axis) {
  const Indices dense = DenseStrides(tensor.spec.shape, 1);
  Indices strides(shape.size());
  for (DimensionIndex axis = 0; axis < Rank(dense); ++axis) {
    if (tensor.spec.shape[axis] != 1) strides[first_axis + axis] = dense[axis];
  }
  return Gather(tensor, shape, strides);
}

std::vector<PatternAxes::Group> PatternAxes::ParseSide(std::string_view text, Index ellipsis_rank) {
  std::string ellipsis;
  for (Index i = 0; i < ellipsis_rank; ++i) ellipsis += Cat(" _", i, " ");
  const std::string spaced =
      absl::StrReplaceAll(ToAbsl(text), {{"...", ellipsis}, {"(", " ( "}, {")", " ) "}});
  const std::vector<std::string> words = absl::StrSplit(spaced, ' ', absl::SkipEmpty());
  std::vector<Group> groups;
  bool open = false;
  for (std::string word : words) {
    if (!open) groups.emplace_back();
    if (word == "(" || word == ")") {
      open = word == "(";
      continue;
    }
    if (word[0] >= '0' && word[0] <= '9') {
      const Index extent = std::stoll(word);
      word = Cat("#", extents_.size());
      extents_[word] = extent;
    }
    groups.back().push_back(word);
  }
  return groups;
}

PatternAxes::PatternAxes(const std::string& pattern, const std::vector<AxisSize>& sizes,
                         const Shape& shape) {
  for (const auto& [name, size] : sizes) extents_[name] = size;
  const std::string left_text = pattern.substr(0, pattern.find("->"));
  const Index ellipsis_rank = Rank(shape) - std::ssize(ParseSide(left_text, 0));
  const std::vector<Group> left = ParseSide(left_text, ellipsis_rank);
  right_ = ParseSide(pattern.substr(left_text.size() + 2), ellipsis_rank);
  for (std::size_t axis = 0; axis < left.size(); ++axis) {
    Index known = 1;
    for (const std::string& name : left[axis]) {
      known *= extents_.contains(name) ? extents_[name] : 1;
    }
    for (const std::string& name : left[axis]) {
      if (!extents_.contains(name)) extents_[name] = shape[axis] / known;
      left_.push_back(name);
    }
  }
}

Shape PatternAxes::Split() const {
  Shape shape;
  for (const std::string& name : left_) shape.push_back(extents_.at(name));
  return shape;
}

Indices PatternAxes::Reduced() const {
  Indices reduced;
  for (Index axis = 0; axis < std::ssize(left_); ++axis) {
    const auto holds = [&](const Group& group) { return std::ranges::count(group, left_[axis]); };
    if (std::ranges::none_of(right_, holds)) reduced.push_back(axis);
  }
  return reduced;
}

Tensor PatternAxes::Arrange(const Tensor& tensor) const {
  const Indices kept = RemainingAxes(Reduced(), Split());
  const Indices dense = DenseStrides(tensor.spec.shape, 1);
  std::map<std::string, Index> stride_of;
  for (std::size_t i = 0; i < kept.size(); ++i) stride_of[left_[kept[i]]] = dense[i];
  Shape spread;
  Indices strides;
  Shape grouped;
  for (const Group& group : right_) {
    grouped.push_back(1);
    for (const std::string& name : group) {
      spread.push_back(extents_.at(name));
      strides.push_back(stride_of[name]);
      grouped.back() *= spread.back();
    }
  }
  return Reshaped(Gather(tensor, spread, strides), grouped);
}

Tensor Evaluate(const PermuteStep& step, const Scope& scope) {
  const Shape& shape = scope.self.spec.shape;
  Indices axes = step.axes;
  if (!step.axes_from.empty()) {
    const std::vector<Real> values = ValuesOf(scope.Find(step.axes_from));
    axes.assign(values.begin(), values.end());
  } else if (axes.empty()) {
    axes = RemainingAxes({}, shape);
    std::ranges::reverse(axes);
  }
  axes = AxesFromFront(axes, shape);
  if (!step.inverse) return Transposed(scope.self, axes);
  Indices sources = RemainingAxes({}, shape);
  std::ranges::sort(sources, {}, [&](Index axis) { return axes[axis]; });
  return Transposed(scope.self, sources);
}

Tensor Evaluate(const SwapAxesStep& step, const Scope& scope) {
  Indices axes = RemainingAxes({}, scope.self.spec.shape);
  std::swap(axes[FromFront(step.axis1, Rank(axes))], axes[FromFront(step.axis2, Rank(axes))]);
  return Transposed(scope.self, axes);
}

Tensor Evaluate(const MoveAxisStep& step, const Scope& scope) {
  const Shape& shape = scope.self.spec.shape;
  const Indices sources = AxesFromFront(step.source, shape);
  const Indices destinations = AxesFromFront(step.destination, shape);
  std::map<Index, Index> source_at;
  for (std::size_t i = 0; i < sources.size(); ++i) source_at[destinations[i]] = sources[i];
  Indices axes = RemainingAxes(sources, shape);
  for (const auto& [destination, source] : source_at) {
    axes.insert(axes.begin() + destination, source);
  }
  return Transposed(scope.self, axes);
}

Tensor Evaluate(const ReshapeStep& step, const Scope& scope) {
  Shape shape = step.shape;
  for (Index& extent : shape) {
    if (extent == -1) extent = ElementCount(scope.self.spec.shape) / -ElementCount(step.shape);
  }
  return Reshaped(scope.self, shape);
}

Tensor Evaluate(const RearrangeStep& step, const Scope& scope) {
  const PatternAxes pattern(step.pattern, step.sizes, scope.self.spec.shape);
  Tensor split = Reshaped(scope.self, pattern.Split());
  // The left side's unit axes count as reduced.
  Shape kept;
  for (const Index axis : RemainingAxes(pattern.Reduced(), split.spec.shape)) {
    kept.push_back(split.spec.shape[axis]);
  }
  return pattern.Arrange(Reshaped(split, kept));
}

Tensor Evaluate(const RepeatStep& step, const Scope& scope) {
  return Evaluate(RearrangeStep{step.pattern, step.sizes}, scope);
}

Tensor Evaluate(const SliceStep& step, const Scope& scope) {
  const Shape& whole = scope.self.spec.shape;
  std::vector<SliceStep::Item> items = step.items;
  auto ellipsis = std::ranges::find(items, SliceStep::Item(SliceStep::Ellipsis{}));
  if (ellipsis != items.end()) ellipsis = items.erase(ellipsis);
  const Index new_axes = std::ranges::count(items, SliceStep::Item(SliceStep::NewAxis{}));
  items.insert(ellipsis, Rank(whole) + new_axes - std::ssize(items), SliceStep::Range{});

  const Indices dense = DenseStrides(whole, 1);
  Shape shape;
  Indices strides;
  Index first = 0;
  DimensionIndex axis = 0;
  for (const SliceStep::Item& item : items) {
    if (const auto* index = std::get_if<Index>(&item)) {
      first += FromFront(*index, whole[axis]) * dense[axis];
      ++axis;
    } else if (const auto* range = std::get_if<SliceStep::Range>(&item)) {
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
  return Gather(scope.self, shape, strides, first);
}

Tensor Evaluate(const SubtensorStep& step, const Scope& scope) {
  const Shape& whole = scope.self.spec.shape;
  Indices order = RemainingAxes(AxesFromFront(step.axes, whole), whole);
  Shape stacked = {1};
  for (const Index axis : order) stacked[0] *= whole[axis];
  for (const Index axis : RemainingAxes(order, whole)) {
    order.push_back(axis);
    stacked.push_back(whole[axis]);
  }
  return Evaluate(SliceStep{{step.index}}, {Reshaped(Transposed(scope.self, order), stacked)});
}

Tensor Evaluate(const ConcatStep& step, const Scope& scope) {
  const std::vector<Tensor> parts = PartsOf(step.others, scope);
  Shape shape = scope.self.spec.shape;
  const Index axis = FromFront(step.axis, Rank(shape));
  shape[axis] = 0;
  for (const Tensor& part : parts) shape[axis] += part.spec.shape[axis];
  return JoinRows(parts, shape, axis);
}

Tensor Evaluate(const StackStep& step, const Scope& scope) {
  const std::vector<Tensor> parts = PartsOf(step.others, scope);
  Shape shape = scope.self.spec.shape;
  const Index axis = FromFront(step.axis, Rank(shape) + 1);
  shape.insert(shape.begin() + axis, std::ssize(parts));
  return JoinRows(parts, shape, axis);
}

Tensor Evaluate(const PutStep& step, const Scope& scope) {
  const Shape& shape = scope.self.spec.shape;
  const Index axis = FromFront(step.axis, Rank(shape));
  const Index length = DenseStrides(shape, ElementSize(scope.self.spec.dtype))[axis];
  const std::span<const std::byte> value = scope.Find(step.value).data.bytes;
  NewTensor result(scope.self.spec);
  std::ranges::copy(scope.self.data.bytes, result.bytes().begin());
  for (Index row = 0; row * length < std::ssize(value); ++row) {
    const Index slice = row * shape[axis] + FromFront(step.index, shape[axis]);
    std::ranges::copy(value.subspan(row * length, length), &result.bytes()[slice * length]);
  }
  return result.tensor();
}

}  // namespace reaxis::testing
