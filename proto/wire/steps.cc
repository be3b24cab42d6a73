#include "proto/wire/steps.h"

#include <optional>
#include <variant>
#include <vector>

#include "core/base/status.h"
#include "proto/wire/types.h"

namespace reaxis::wire {
namespace {

using Sizes = google::protobuf::RepeatedPtrField<v1::AxisSize>;

template <typename Values, typename Repeated>
void Set(const Values& values, Repeated* field) {
  field->Add(values.begin(), values.end());
}

void Set(const std::vector<AxisSize>& sizes, Sizes* field) {
  for (const AxisSize& size : sizes) {
    v1::AxisSize* added = field->Add();
    added->set_name(size.name);
    added->set_size(size.size);
  }
}

void Set(const SliceStep::Item& item, v1::Slice::Item& message) {
  if (const auto* index = std::get_if<Index>(&item)) {
    message.set_index(*index);
  } else if (const auto* range = std::get_if<SliceStep::Range>(&item)) {
    v1::Slice::Range& bounds = *message.mutable_range();
    if (range->start) bounds.set_start(*range->start);
    if (range->stop) bounds.set_stop(*range->stop);
    if (range->step) bounds.set_step(*range->step);
  } else if (std::holds_alternative<SliceStep::Ellipsis>(item)) {
    message.mutable_ellipsis();
  } else {
    message.mutable_new_axis();
  }
}

// Fills `message` from whichever step it is called with.
struct StepWriter {
  void operator()(const PermuteStep& step) const {
    v1::Permute& permute = *message.mutable_permute();
    Set(step.axes, permute.mutable_axes());
    permute.set_axes_from(step.axes_from);
    permute.set_inverse(step.inverse);
  }
  void operator()(const SwapAxesStep& step) const {
    message.mutable_swapaxes()->set_axis1(step.axis1);
    message.mutable_swapaxes()->set_axis2(step.axis2);
  }
  void operator()(const MoveAxisStep& step) const {
    Set(step.source, message.mutable_moveaxis()->mutable_source());
    Set(step.destination, message.mutable_moveaxis()->mutable_destination());
  }
  void operator()(const ReshapeStep& step) const {
    Set(step.shape, message.mutable_reshape()->mutable_shape());
  }
  void operator()(const RearrangeStep& step) const {
    message.mutable_rearrange()->set_pattern(step.pattern);
    Set(step.sizes, message.mutable_rearrange()->mutable_sizes());
  }
  void operator()(const RepeatStep& step) const {
    message.mutable_repeat()->set_pattern(step.pattern);
    Set(step.sizes, message.mutable_repeat()->mutable_sizes());
  }
  void operator()(const SliceStep& step) const {
    v1::Slice& slice = *message.mutable_slice();
    for (const SliceStep::Item& item : step.items) Set(item, *slice.add_items());
  }
  void operator()(const SubtensorStep& step) const {
    message.mutable_subtensor()->set_index(step.index);
    Set(step.axes, message.mutable_subtensor()->mutable_axes());
  }
  void operator()(const ConcatStep& step) const {
    Set(step.others, message.mutable_concat()->mutable_others());
    message.mutable_concat()->set_axis(step.axis);
  }
  void operator()(const StackStep& step) const {
    Set(step.others, message.mutable_stack()->mutable_others());
    message.mutable_stack()->set_axis(step.axis);
  }
  void operator()(const PutStep& step) const {
    v1::Put& put = *message.mutable_put();
    put.set_value(step.value);
    put.set_index(step.index);
    put.set_axis(step.axis);
  }
  void operator()(const CastStep& step) const {
    message.mutable_cast()->set_dtype(ToProto(step.dtype));
    if (step.round_to_nearest) message.mutable_cast()->set_round(v1::ROUNDING_NEAREST);
  }
  void operator()(const AffineStep& step) const {
    v1::Affine& affine = *message.mutable_affine();
    Set(step.scale, affine.mutable_scale());
    Set(step.offset, affine.mutable_offset());
    Set(step.mean, affine.mutable_mean());
    Set(step.std, affine.mutable_std());
    affine.set_axis(step.axis);
  }
  void operator()(const NormalizeStep& step) const {
    v1::Normalize& normalize = *message.mutable_normalize();
    if (step.axes) Set(*step.axes, normalize.mutable_axes()->mutable_values());
  }
  void operator()(const ReduceStep& step) const {
    v1::Reduce& reduce = *message.mutable_reduce();
    for (const ReduceOp op : step.ops) reduce.add_ops(ToProto(op));
    if (step.axes) Set(*step.axes, reduce.mutable_axes()->mutable_values());
    reduce.set_pattern(step.pattern);
    Set(step.sizes, reduce.mutable_sizes());
    reduce.set_keepdims(step.keepdims);
    reduce.set_ddof(step.ddof);
    reduce.set_skip_nan(step.skip_nan);
    reduce.set_mask(step.mask);
    if (step.dtype) reduce.set_dtype(ToProto(*step.dtype));
  }
  void operator()(const CompareStep& step) const {
    v1::Compare& compare = *message.mutable_compare();
    compare.set_op(ToProto(step.op));
    compare.set_other(step.other);
    if (step.axes) Set(*step.axes, compare.mutable_axes()->mutable_values());
    if (step.other_axes) Set(*step.other_axes, compare.mutable_other_axes()->mutable_values());
    compare.set_all_pairs(step.all_pairs);
    compare.set_keepdims(step.keepdims);
  }

  v1::Step& message;
};

Indices Get(const google::protobuf::RepeatedField<std::int64_t>& field) {
  return {field.begin(), field.end()};
}

std::vector<double> Get(const google::protobuf::RepeatedField<double>& field) {
  return {field.begin(), field.end()};
}

std::vector<TensorName> Get(const google::protobuf::RepeatedPtrField<std::string>& field) {
  return {field.begin(), field.end()};
}

std::vector<AxisSize> Get(const Sizes& field) {
  std::vector<AxisSize> sizes;
  for (const v1::AxisSize& size : field) sizes.push_back({size.name(), size.size()});
  return sizes;
}

template <typename T>
std::optional<T> If(bool present, T value) {
  return present ? std::optional(std::move(value)) : std::nullopt;
}

absl::StatusOr<Step> Get(const v1::Slice& slice) {
  SliceStep step;
  for (const v1::Slice::Item& item : slice.items()) {
    const v1::Slice::Range& range = item.range();
    switch (item.kind_case()) {
      case v1::Slice::Item::kIndex:
        step.items.emplace_back(item.index());
        break;
      case v1::Slice::Item::kRange:
        step.items.emplace_back(SliceStep::Range{If(range.has_start(), range.start()),
                                                 If(range.has_stop(), range.stop()),
                                                 If(range.has_step(), range.step())});
        break;
      case v1::Slice::Item::kEllipsis:
        step.items.emplace_back(SliceStep::Ellipsis{});
        break;
      case v1::Slice::Item::kNewAxis:
        step.items.emplace_back(SliceStep::NewAxis{});
        break;
      case v1::Slice::Item::KIND_NOT_SET:
        return Invalid("item ", step.items.size(),
                       " is empty; set one of index, range, ellipsis and new_axis");
    }
  }
  return step;
}

absl::StatusOr<Step> Get(const v1::Cast& cast) {
  REAXIS_ASSIGN_OR_RETURN(const DType dtype, FromProto(cast.dtype()));
  if (!v1::Rounding_IsValid(cast.round())) {
    return Invalid("round ", cast.round(), " is unknown; leave it out or use ROUNDING_NEAREST");
  }
  return CastStep{dtype, cast.round() == v1::ROUNDING_NEAREST};
}

absl::StatusOr<Step> Get(const v1::Reduce& reduce) {
  ReduceStep step{.axes = If(reduce.has_axes(), Get(reduce.axes().values())),
                  .pattern = reduce.pattern(),
                  .sizes = Get(reduce.sizes()),
                  .keepdims = reduce.keepdims(),
                  .ddof = reduce.ddof(),
                  .skip_nan = reduce.skip_nan(),
                  .mask = reduce.mask()};
  for (const int op : reduce.ops()) {
    REAXIS_ASSIGN_OR_RETURN(step.ops.emplace_back(), FromProto(static_cast<v1::ReduceOp>(op)));
  }
  if (reduce.dtype() != v1::DTYPE_UNSPECIFIED) {
    REAXIS_ASSIGN_OR_RETURN(step.dtype, FromProto(reduce.dtype()));
  }
  return step;
}

absl::StatusOr<Step> Get(const v1::Compare& compare) {
  REAXIS_ASSIGN_OR_RETURN(const CompareOp op, FromProto(compare.op()));
  return CompareStep{.op = op,
                     .other = compare.other(),
                     .axes = If(compare.has_axes(), Get(compare.axes().values())),
                     .other_axes = If(compare.has_other_axes(), Get(compare.other_axes().values())),
                     .all_pairs = compare.all_pairs(),
                     .keepdims = compare.keepdims()};
}

}  // namespace

v1::Step ToProto(const Step& step) {
  v1::Step message;
  std::visit(StepWriter{message}, step);
  return message;
}

absl::StatusOr<Step> FromProto(const v1::Step& step) {
  switch (step.kind_case()) {
    case v1::Step::kPermute:
      return PermuteStep{Get(step.permute().axes()), step.permute().axes_from(),
                         step.permute().inverse()};
    case v1::Step::kSwapaxes:
      return SwapAxesStep{step.swapaxes().axis1(), step.swapaxes().axis2()};
    case v1::Step::kMoveaxis:
      return MoveAxisStep{Get(step.moveaxis().source()), Get(step.moveaxis().destination())};
    case v1::Step::kReshape:
      return ReshapeStep{Get(step.reshape().shape())};
    case v1::Step::kRearrange:
      return RearrangeStep{step.rearrange().pattern(), Get(step.rearrange().sizes())};
    case v1::Step::kRepeat:
      return RepeatStep{step.repeat().pattern(), Get(step.repeat().sizes())};
    case v1::Step::kSlice:
      return Get(step.slice());
    case v1::Step::kSubtensor:
      return SubtensorStep{step.subtensor().index(), Get(step.subtensor().axes())};
    case v1::Step::kConcat:
      return ConcatStep{Get(step.concat().others()), step.concat().axis()};
    case v1::Step::kStack:
      return StackStep{Get(step.stack().others()), step.stack().axis()};
    case v1::Step::kPut:
      return PutStep{step.put().value(), step.put().index(), step.put().axis()};
    case v1::Step::kCast:
      return Get(step.cast());
    case v1::Step::kAffine: {
      const v1::Affine& affine = step.affine();
      return AffineStep{Get(affine.scale()), Get(affine.offset()), Get(affine.mean()),
                        Get(affine.std()), affine.has_axis() ? affine.axis() : -1};
    }
    case v1::Step::kNormalize:
      return NormalizeStep{If(step.normalize().has_axes(), Get(step.normalize().axes().values()))};
    case v1::Step::kReduce:
      return Get(step.reduce());
    case v1::Step::kCompare:
      return Get(step.compare());
    case v1::Step::KIND_NOT_SET:
      break;
  }
  return Invalid("the step is empty; set one of its fields, such as permute or reduce");
}

}  // namespace reaxis::wire
