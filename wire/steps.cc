#include "wire/steps.h"

#include <optional>
#include <vector>

#include "core/base/status.h"
#include "wire/types.h"

namespace reaxis::wire {
namespace {

using Sizes = google::protobuf::RepeatedPtrField<v1::AxisSize>;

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
