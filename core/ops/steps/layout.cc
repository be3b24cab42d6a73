// The steps that only change which element is where.
#include <algorithm>
#include <utility>

#include "core/ops/checks.h"
#include "core/ops/lowering.h"
#include "core/ops/step_error.h"
#include "core/tensor/box.h"
#include "core/tensor/dtype.h"

namespace reaxis {
namespace {

using enum Parameter::Type;
using enum Parameter::Passing;

absl::StatusOr<Indices> AxesFromInput(const TensorName& name, const Lowering& lowering,
                                      const Shape& shape) {
  REAXIS_ASSIGN_OR_RETURN(const InputSpec input, lowering.FindInput(name));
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
Select SelectRange(const SliceRange& range, DimensionIndex axis, Index extent) {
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

absl::StatusOr<Results> LowerPermute(const Step& step, Lowering& lowering) {
  const Value& x = lowering.x();
  auto written = step.Get<Indices>("axes");
  if (const auto name = step.Find<TensorName>("axes")) {
    REAXIS_ASSIGN_OR_RETURN(written, AxesFromInput(*name, lowering, x.shape()));
  } else if (step.Find<Term>("axes")) {
    return Invalid("the axes cannot be computed, for the plan depends on them; name an input");
  } else if (written.empty()) {
    for (DimensionIndex axis = x.rank() - 1; axis >= 0; --axis) written.push_back(axis);
  }
  if (Rank(written) != x.rank()) {
    return Invalid("the axes ", BriefList(written), " have length ", written.size(), ", but shape ",
                   x.shape(), " needs ", x.rank());
  }
  REAXIS_ASSIGN_OR_RETURN(const Indices axes, CheckAxes(written, x.shape()));
  if (!step.Get<bool>("inverse")) return x.Transposed(axes);
  for (DimensionIndex axis = 0; axis < x.rank(); ++axis) written[axes[axis]] = axis;
  return x.Transposed(written);
}

absl::StatusOr<Results> LowerSwapAxes(const Step& step, Lowering& lowering) {
  const Value& x = lowering.x();
  REAXIS_ASSIGN_OR_RETURN(const auto first, CheckAxis(step.Get<Index>("axis1"), x.shape()));
  REAXIS_ASSIGN_OR_RETURN(const auto second, CheckAxis(step.Get<Index>("axis2"), x.shape()));
  Indices axes = AllAxes(x.rank());
  std::swap(axes[first], axes[second]);
  return x.Transposed(axes);
}

absl::StatusOr<Results> LowerMoveAxis(const Step& step, Lowering& lowering) {
  const Value& x = lowering.x();
  const auto from = step.Get<Indices>("source");
  const auto to = step.Get<Indices>("destination");
  REAXIS_ASSIGN_OR_RETURN(const Indices source, CheckAxes(from, x.shape()));
  REAXIS_ASSIGN_OR_RETURN(const Indices destination, CheckAxes(to, x.shape()));
  if (source.size() != destination.size()) {
    return Invalid("source ", from, " and destination ", to, " must have the same length");
  }
  const Indices staying = OtherAxes(source, x.rank());
  const Indices free = OtherAxes(destination, x.rank());
  Indices axes(x.rank());
  for (std::size_t i = 0; i < source.size(); ++i) axes[destination[i]] = source[i];
  for (std::size_t i = 0; i < staying.size(); ++i) axes[free[i]] = staying[i];
  return x.Transposed(axes);
}

absl::StatusOr<Results> LowerReshape(const Step& step, Lowering& lowering) {
  const Value& x = lowering.x();
  const auto written = step.Get<Shape>("shape");
  const Index count = ElementCount(x.shape());
  const auto refuse = [&](const auto&... reason) {
    return Invalid("cannot reshape ", x.shape(), " (", count, " elements) to ", BriefList(written),
                   ": ", reason...);
  };
  Shape shape = written;
  Index* inferred = nullptr;
  for (Index& extent : shape) {
    if (extent < -1) return refuse("extent ", extent, " is negative, and only -1 may be");
    if (extent != -1) continue;
    if (inferred != nullptr) return refuse("only one extent may be -1");
    inferred = &extent;
    extent = 1;
  }
  REAXIS_RETURN_IF_ERROR(CheckSize(shape, ElementSize(x.dtype())));
  const Index known = ElementCount(shape);
  if (inferred == nullptr) {
    if (known != count) return refuse("that shape holds ", known);
  } else {
    if (known == 0) return refuse("-1 cannot be worked out beside an extent of 0");
    if (count % known != 0) return refuse(count, " is not a multiple of ", known);
    *inferred = count / known;
  }
  return x.Reshaped(shape);
}

absl::StatusOr<Results> LowerSlice(const Step& step, Lowering& lowering) {
  Value x = lowering.x();
  const Shape whole = x.shape();
  const auto items = step.Get<std::vector<SliceItem>>("indices");
  const Index ellipses = std::ranges::count(items, SliceItem(SliceMark::kEllipsis));
  const Index indexed =
      std::ssize(items) - ellipses - std::ranges::count(items, SliceItem(SliceMark::kNewAxis));
  if (ellipses > 1) return Invalid("'...' may appear only once");
  if (indexed > Rank(whole)) {
    return Invalid("too many indices: ", indexed, " for shape ", whole, ", which has rank ",
                   Rank(whole));
  }
  Indices sources;  // Of each axis of the result.
  // The planner has more ways to trim the first axis without storing the tensor, so that waits.
  std::optional<Select> trim;
  DimensionIndex axis = 0;
  for (const SliceItem& item : items) {
    if (const auto* index = std::get_if<Index>(&item)) {
      REAXIS_ASSIGN_OR_RETURN(const Index position, CheckIndex(*index, axis, whole));
      x = x.Selected({axis++, position, 1, 1});
    } else if (const auto* range = std::get_if<SliceRange>(&item)) {
      if (range->step == 0) return Invalid("the step along axis ", axis, " cannot be zero");
      const Select select = SelectRange(*range, axis, whole[axis]);
      if (axis == 0 && select.count > whole[0] / 2) {
        trim = select;
      } else {
        x = x.Selected(select);
      }
      sources.push_back(axis++);
    } else if (std::get<SliceMark>(item) == SliceMark::kNewAxis) {
      sources.push_back(kNoSource);
    } else {
      for (Index i = indexed; i < Rank(whole); ++i) sources.push_back(axis++);
    }
  }
  while (axis < Rank(whole)) sources.push_back(axis++);
  return (trim ? x.Selected(*trim) : x).WithAxes(sources);
}

absl::StatusOr<Results> LowerSubtensor(const Step& step, Lowering& lowering) {
  Value x = lowering.x();
  const Shape whole = x.shape();
  const auto index = step.Get<Index>("index");
  REAXIS_ASSIGN_OR_RETURN(const Indices spanned, CheckAxisSet(step.Get<Indices>("axes"), whole));
  const Indices counted = OtherAxes(spanned, Rank(whole));
  const Index count = ElementCount(Pick(whole, counted));
  if (index < -count || index >= count) {
    return Invalid("index ", index, " is out of range: shape ", whole, " has ", count,
                   " sub-tensors along axes ", spanned,
                   count == 0 ? "" : Cat("; valid are ", -count, " to ", count - 1));
  }
  const Indices strides = DenseStrides(whole, 1);
  Index rest = index < 0 ? index + count : index;
  Index start = 0;
  for (auto axis = counted.rbegin(); axis != counted.rend(); ++axis) {
    const Index position = rest % whole[*axis];
    rest /= whole[*axis];
    start += position * strides[*axis];
    x = x.Selected({static_cast<DimensionIndex>(*axis), position, 1, 1});
  }
  lowering.Note(Cat(count, " sub-tensors of ", ElementCount(x.shape()),
                    " elements, this one starting at element ", start));
  return x.WithAxes(spanned);
}

}  // namespace

std::vector<StepDefinition> LayoutSteps() {
  Parameter spanned = AxesParameter(kRequired);
  spanned.printing = Parameter::Printing::kAlways;
  return {
      {"permute",
       "Reorders all axes",
       {{.name = "axes",
         .type = kIntegersOrTensor,
         .passing = kSpread,
         .alias = "axis",
         .fields = {"axes", "axes_from"},
         .takes_axis_names = true},
        FlagParameter("inverse")},
       LowerPermute},
      {"swapaxes",
       "Exchanges two axes",
       {WithAxisNames({"axis1", kInteger, kRequired}),
        WithAxisNames({"axis2", kInteger, kRequired})},
       LowerSwapAxes},
      {"moveaxis",
       "Moves some axes",
       {WithAxisNames({"source", kIntegers, kRequired}),
        WithAxisNames({"destination", kIntegers, kRequired})},
       LowerMoveAxis},
      {"reshape",
       "Changes the shape and keeps the order",
       {{"shape", kIntegers, kSpread}},
       LowerReshape},
      {"slice",
       "Selects positions, as NumPy's basic indexing does",
       {{.name = "indices", .type = kSliceItems, .passing = kSpread, .fields = {"items"}}},
       LowerSlice},
      {"subtensor",
       "Selects one sub-tensor by its number",
       {{"index", kInteger, kRequired}, spanned},
       LowerSubtensor},
  };
}

}  // namespace reaxis
