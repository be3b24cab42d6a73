#include "tests/wire/step_messages.h"

#include <variant>
#include <vector>

#include "wire/types.h"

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

}  // namespace

v1::Step ToProto(const Step& step) {
  v1::Step message;
  std::visit(StepWriter{message}, step);
  return message;
}

}  // namespace reaxis::wire
