// The steps that only change which element is where.
#include <algorithm>
#include <utility>

#include "core/base/status.h"
#include "core/ops/lowering.h"
#include "core/ops/step_error.h"
#include "core/tensor/dtype.h"

namespace reaxis {
namespace {

absl::StatusOr<Indices> AxesFromInput(const TensorName& name, const InputIndex& inputs,
                                      const Shape& shape) {
  REAXIS_ASSIGN_OR_RETURN(const int found, inputs.Find(name));
  const InputSpec& input = inputs[found];
  const auto refuse = [&](const auto&... parts) {
    return Invalid("the axes @", Printable(name), " ", parts...);
  };
  if (!IsInteger(input.spec.dtype)) return refuse("must be integers, not ", input.spec.dtype);
  if (input.spec.shape.size() != 1) {
    return refuse("must have rank 1 (be 1-D), not rank ", input.spec.shape.size(), " with shape ",
                  input.spec.shape);
  }
  if (input.spec.shape[0] != Rank(shape)) {
    return refuse("have length ", input.spec.shape[0], ", but shape ", shape, " needs ",
                  Rank(shape));
  }
  if (!input.values) return refuse("must be sent inline, for the plan depends on them");
  return *input.values;
}

// Python's rule: bounds count from the end when negative, and are clipped to the axis.
Select SelectRange(const SliceStep::Range& range, DimensionIndex axis, Index extent) {
  // No axis is long enough to tell this step from the one below it, which cannot be negated.
  const Index step = std::max(range.step.value_or(1), -kMaxIndex);
  const Index lowest = step > 0 ? 0 : -1;
  const Index highest = extent + lowest;
  const auto clip = [&](std::optional<Index> bound, Index otherwise) {
    return bound ? std::clamp(*bound < 0 ? *bound + extent : *bound, lowest, highest) : otherwise;
  };
  const Index start = clip(range.start, step > 0 ? lowest : highest);
  const Index stop = clip(range.stop, step > 0 ? highest : lowest);
  const Index distance = std::max<Index>(step > 0 ? stop - start : start - stop, 0);
  return {axis, start, step, CeilDiv(distance, step > 0 ? step : -step)};
}

template <typename Item>
Index CountItems(const SliceStep& step) {
  return std::ranges::count_if(step.items,
                               [](const auto& item) { return std::holds_alternative<Item>(item); });
}

}  // namespace

absl::Status Lower(const PermuteStep& step, Lowering& lowering) {
  Draft& tensor = lowering.tensor();
  Indices written = step.axes;
  if (!step.axes_from.empty()) {
    if (!written.empty()) return Invalid("give the axes as a list or as a tensor, not both");
    REAXIS_ASSIGN_OR_RETURN(written,
                            AxesFromInput(step.axes_from, lowering.inputs(), tensor.shape()));
  } else if (written.empty()) {
    for (DimensionIndex axis = tensor.rank() - 1; axis >= 0; --axis) written.push_back(axis);
  }
  if (Rank(written) != tensor.rank()) {
    return Invalid("the axes ", BriefList(written), " have length ", written.size(), ", but shape ",
                   tensor.shape(), " needs ", tensor.rank());
  }
  REAXIS_ASSIGN_OR_RETURN(Indices axes, CheckAxes(written, tensor.shape()));
  if (step.inverse) {
    for (DimensionIndex axis = 0; axis < tensor.rank(); ++axis) written[axes[axis]] = axis;
    axes = written;
  }
  tensor.Add(Transpose{std::move(axes)});
  return absl::OkStatus();
}

absl::Status Lower(const SwapAxesStep& step, Lowering& lowering) {
  Draft& tensor = lowering.tensor();
  REAXIS_ASSIGN_OR_RETURN(const DimensionIndex first, CheckAxis(step.axis1, tensor.shape()));
  REAXIS_ASSIGN_OR_RETURN(const DimensionIndex second, CheckAxis(step.axis2, tensor.shape()));
  Indices axes = AllAxes(tensor.rank());
  std::swap(axes[first], axes[second]);
  tensor.Add(Transpose{std::move(axes)});
  return absl::OkStatus();
}

absl::Status Lower(const MoveAxisStep& step, Lowering& lowering) {
  Draft& tensor = lowering.tensor();
  REAXIS_ASSIGN_OR_RETURN(const Indices source, CheckAxes(step.source, tensor.shape()));
  REAXIS_ASSIGN_OR_RETURN(const Indices destination, CheckAxes(step.destination, tensor.shape()));
  if (source.size() != destination.size()) {
    return Invalid("source ", step.source, " and destination ", step.destination,
                   " must have the same length");
  }
  const Indices staying = OtherAxes(source, tensor.rank());
  const Indices free = OtherAxes(destination, tensor.rank());
  Indices axes(tensor.rank());
  for (std::size_t i = 0; i < source.size(); ++i) axes[destination[i]] = source[i];
  for (std::size_t i = 0; i < staying.size(); ++i) axes[free[i]] = staying[i];
  tensor.Add(Transpose{std::move(axes)});
  return absl::OkStatus();
}

absl::Status Lower(const ReshapeStep& step, Lowering& lowering) {
  Draft& tensor = lowering.tensor();
  const Index count = ElementCount(tensor.shape());
  const auto refuse = [&](const auto&... reason) {
    return Invalid("cannot reshape ", tensor.shape(), " (", count, " elements) to ",
                   BriefList(step.shape), ": ", reason...);
  };
  Shape shape = step.shape;
  Index* inferred = nullptr;
  for (Index& extent : shape) {
    if (extent < -1) return refuse("extent ", extent, " is negative, and only -1 may be");
    if (extent != -1) continue;
    if (inferred != nullptr) return refuse("only one extent may be -1");
    inferred = &extent;
    extent = 1;
  }
  REAXIS_RETURN_IF_ERROR(CheckSize(shape, ElementSize(tensor.dtype())));
  const Index known = ElementCount(shape);
  if (inferred == nullptr) {
    if (known != count) return refuse("that shape holds ", known);
  } else {
    if (known == 0) return refuse("-1 cannot be worked out beside an extent of 0");
    if (count % known != 0) return refuse(count, " is not a multiple of ", known);
    *inferred = count / known;
  }
  tensor.Add(Reshape{std::move(shape)});
  return absl::OkStatus();
}

absl::Status Lower(const SliceStep& step, Lowering& lowering) {
  Draft& tensor = lowering.tensor();
  const Shape whole = tensor.shape();
  const Index indexed = CountItems<Index>(step) + CountItems<SliceStep::Range>(step);
  if (CountItems<SliceStep::Ellipsis>(step) > 1) return Invalid("'...' may appear only once");
  if (indexed > Rank(whole)) {
    return Invalid("too many indices: ", indexed, " for shape ", whole, ", which has rank ",
                   Rank(whole));
  }
  Shape shape;
  DimensionIndex axis = 0;
  for (const SliceStep::Item& item : step.items) {
    if (const auto* index = std::get_if<Index>(&item)) {
      REAXIS_ASSIGN_OR_RETURN(const Index position, CheckIndex(*index, axis, whole));
      tensor.Add(Select{axis++, position, 1, 1});
    } else if (const auto* range = std::get_if<SliceStep::Range>(&item)) {
      if (range->step == 0) return Invalid("the step along axis ", axis, " cannot be zero");
      tensor.Add(SelectRange(*range, axis, whole[axis]));
      shape.push_back(tensor.shape()[axis++]);
    } else if (std::holds_alternative<SliceStep::NewAxis>(item)) {
      shape.push_back(1);
    } else {
      for (Index i = indexed; i < Rank(whole); ++i) shape.push_back(whole[axis++]);
    }
  }
  shape.insert(shape.end(), whole.begin() + axis, whole.end());
  tensor.Add(Reshape{std::move(shape)});
  return absl::OkStatus();
}

absl::Status Lower(const SubtensorStep& step, Lowering& lowering) {
  Draft& tensor = lowering.tensor();
  const Shape whole = tensor.shape();
  REAXIS_ASSIGN_OR_RETURN(const Indices spanned, CheckAxisSet(step.axes, whole));
  const Indices counted = OtherAxes(spanned, Rank(whole));
  const Index count = ElementCount(Pick(whole, counted));
  if (step.index < -count || step.index >= count) {
    return Invalid("index ", step.index, " is out of range: shape ", whole, " has ", count,
                   " sub-tensors along axes ", spanned,
                   count == 0 ? "" : Cat("; valid are ", -count, " to ", count - 1));
  }
  const Indices strides = DenseStrides(whole, 1);
  Index rest = step.index < 0 ? step.index + count : step.index;
  Index start = 0;
  for (auto axis = counted.rbegin(); axis != counted.rend(); ++axis) {
    const Index position = rest % whole[*axis];
    rest /= whole[*axis];
    start += position * strides[*axis];
    tensor.Add(Select{static_cast<DimensionIndex>(*axis), position, 1, 1});
  }
  tensor.Add(Reshape{Pick(whole, spanned)});
  lowering.set_note(Cat(count, " sub-tensors of ", ElementCount(tensor.shape()),
                        " elements, this one starting at element ", start));
  return absl::OkStatus();
}

}  // namespace reaxis
