#include "core/ops/value.h"

#include <algorithm>
#include <cstdint>
#include <utility>

#include "core/base/status.h"
#include "core/ops/checks.h"
#include "core/tensor/box.h"
#include "core/tensor/dtype.h"
#include "core/tensor/numbers.h"

namespace reaxis {
namespace {

// The values have one rank.
AxisLabels CommonLabels(const std::vector<Value>& values) {
  std::vector<const AxisLabels*> each;
  for (const Value& value : values) {
    if (!value.labels().empty()) each.push_back(&value.labels());
  }
  return MergedLabels(each);
}

}  // namespace

Value Value::Labelled(AxisLabels labels) const {
  REAXIS_CHECK(labels.empty() || labels.size() == shape().size());
  Value labelled = *this;
  labelled.labels_ = std::move(labels);
  return labelled;
}

Value Value::Transposed(Indices axes) const {
  if (std::ranges::is_sorted(axes)) return *this;
  const TensorSpec result{dtype(), Pick(shape(), axes)};
  return Derive(Transpose{axes}, {*this}, result).Labelled(PickLabels(labels_, axes));
}

Value Value::Reshaped(Shape shape) const {
  if (shape == spec_.shape) return *this;
  return Derive(Reshape{shape}, {*this}, {dtype(), shape})
      .Labelled(ReshapedLabels(labels_, spec_.shape, shape));
}

Value Value::WithAxes(const Indices& sources) const {
  Shape result;
  for (const Index source : sources) result.push_back(source == kNoSource ? 1 : shape()[source]);
  return Reshaped(result).Labelled(PickLabels(labels_, sources));
}

Value Value::Selected(Select select) const {
  if (select.count < 2) select.step = 1;
  if (select.count == 0) select.start = 0;
  if (select.step == 1 && select.count == shape()[select.axis]) return *this;
  TensorSpec result = spec_;
  result.shape[select.axis] = select.count;
  return Derive(select, {*this}, result)
      .Labelled(SelectedLabels(labels_, select.axis, select.start, select.step));
}

Value Value::Converted(DType dtype, bool round_to_nearest) const {
  if (dtype == spec_.dtype) return *this;
  round_to_nearest &= IsFloat(spec_.dtype) && IsInteger(dtype);
  const ElementOp op = round_to_nearest ? ElementOp::kConvertToNearest : ElementOp::kConvert;
  return Derive(Elementwise{op}, {*this}, {dtype, shape()}).Labelled(labels_);
}

Value Value::Stretched(const Shape& shape) const {
  Indices sources = AllAxes(rank());
  sources.insert(sources.begin(), Rank(shape) - rank(), kNoSource);
  Value lined_up = WithAxes(sources);
  if (lined_up.shape() == shape) return lined_up;
  return Derive(Broadcast{shape}, {lined_up}, {dtype(), shape})
      .Labelled(StretchedLabels(lined_up.labels(), lined_up.shape(), shape));
}

absl::Status CheckGraphSize(const Graph& graph) {
  constexpr std::size_t kMaxNodes = std::size_t{1} << 16;
  if (graph.nodes.size() <= kMaxNodes) return absl::OkStatus();
  return Invalid("the chain is too long: it may come to at most ", kMaxNodes,
                 " operations on tensors");
}

std::vector<Value> AddNode(Graph& graph, Primitive primitive, std::span<const Value> operands,
                           std::span<const TensorSpec> results) {
  Node& node = graph.nodes.emplace_back(Node{std::move(primitive)});
  for (const Value& operand : operands) node.operands.push_back(operand.id());
  std::vector<Value> values;
  for (const TensorSpec& result : results) {
    node.results.push_back(static_cast<ValueId>(graph.values.size()));
    graph.values.push_back(result);
    values.emplace_back(graph, node.results.back());
  }
  return values;
}

Value Derive(Primitive primitive, const std::vector<Value>& operands, const TensorSpec& result) {
  return AddNode(operands[0].graph(), std::move(primitive), operands, {&result, 1})[0];
}

Value ConstantOf(Graph& graph, const TensorSpec& spec, std::span<const Number> numbers) {
  Constant constant{std::vector<std::byte>(DataBytes(spec))};
  const Index spacing = IsComplex(spec.dtype) ? 2 : 1;
  WithNumber(PartType(spec.dtype), [&]<typename Type>(Type) {
    for (Index i = 0; i < std::ssize(numbers); ++i) {
      const Number& number = numbers[i];
      const bool is_integer = number.kind != Number::Kind::kReal;
      const auto as_signed = static_cast<std::int64_t>(number.integer);
      const auto as_unsigned = static_cast<std::uint64_t>(number.integer);
      WriteNumber(constant.bytes.data(), i * spacing,
                  is_integer && as_signed == number.integer     ? Type::Narrow(as_signed)
                  : is_integer && as_unsigned == number.integer ? Type::Narrow(as_unsigned)
                                                                : Type::Narrow(number.real));
    }
  });
  return AddNode(graph, std::move(constant), {}, {&spec, 1})[0];
}

Value Scalar(Graph& graph, DType dtype, const Number& number) {
  return ConstantOf(graph, {dtype, {}}, {&number, 1});
}

Value Apply(ElementOp op, DType result, std::vector<Value> arguments) {
  Shape shape;
  for (const Value& argument : arguments) shape = BroadcastShape(shape, argument.shape()).value();
  for (Value& argument : arguments) argument = argument.Stretched(shape);
  return Derive(Elementwise{op}, arguments, {result, shape}).Labelled(CommonLabels(arguments));
}

Value Concatenate(const std::vector<Value>& parts, DimensionIndex axis) {
  if (parts.size() == 1) return parts[0];
  TensorSpec result = parts[0].spec();
  for (const Value& part : std::span(parts).subspan(1)) result.shape[axis] += part.shape()[axis];
  return Derive(Join{axis}, parts, result).Labelled(Resampled(CommonLabels(parts), {axis}));
}

absl::StatusOr<std::vector<Value>> AddFold(Fold fold, const std::vector<Value>& operands,
                                           bool keepdims) {
  Shape with_unit_axes = operands[0].shape();
  const Indices kept_axes = OtherAxes(fold.axes, Rank(with_unit_axes));
  const Shape kept = Pick(with_unit_axes, kept_axes);
  for (const Index axis : fold.axes) with_unit_axes[axis] = 1;
  std::vector<TensorSpec> specs;
  for (const Fold::Result& result : fold.results) {
    // A later reshape could hide an overflow here behind an extent of 0.
    REAXIS_RETURN_IF_ERROR(CheckSize(kept, ElementSize(result.dtype)));
    specs.push_back({result.dtype, kept});
  }
  const AxisLabels labels = Resampled(CommonLabels(operands), fold.axes);
  std::vector<Value> results = AddNode(operands[0].graph(), std::move(fold), operands, specs);
  for (Value& result : results) {
    result = keepdims ? result.Reshaped(with_unit_axes).Labelled(labels)
                      : result.Labelled(PickLabels(labels, kept_axes));
  }
  return results;
}

}  // namespace reaxis
