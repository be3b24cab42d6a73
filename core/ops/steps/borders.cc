// The steps that add a border or take one off: pad and crop.
#include <algorithm>
#include <cmath>
#include <utility>

#include "core/ops/checks.h"
#include "core/ops/lowering.h"
#include "core/ops/operand.h"
#include "core/tensor/box.h"
#include "core/tensor/dtype.h"

namespace reaxis {
namespace {

using enum Parameter::Type;
using enum Parameter::Passing;

absl::StatusOr<Results> LowerCrop(const Step& step, Lowering& lowering) {
  Value x = lowering.x();
  REAXIS_ASSIGN_OR_RETURN(const Indices axes, AxesOfImage(step, lowering));
  REAXIS_ASSIGN_OR_RETURN(const Indices sizes, OneForEachAxis<Indices>(step, "size", axes));
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const Index extent = x.shape()[axes[i]];
    if (sizes[i] < 0 || sizes[i] > extent) {
      return Invalid("the size ", sizes[i], " does not fit axis ", axes[i], " of shape ",
                     lowering.x().shape(), "; valid are 0 to ", extent);
    }
    x = x.Selected({static_cast<DimensionIndex>(axes[i]), (extent - sizes[i]) / 2, 1, sizes[i]});
  }
  return x;
}

absl::StatusOr<std::vector<PadWidth>> Widths(const Step& step, const Indices& axes,
                                             const Shape& shape) {
  if (step.Has("widths")) return OneForEachAxis<std::vector<PadWidth>>(step, "widths", axes);
  const bool to_size = step.Has("to");
  REAXIS_ASSIGN_OR_RETURN(const Indices goals,
                          OneForEachAxis<Indices>(step, to_size ? "to" : "multiple", axes));
  std::vector<PadWidth> widths;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const Index extent = shape[axes[i]];
    if (to_size && goals[i] < extent) {
      return Invalid("axis ", axes[i], " of shape ", shape, " is longer than ", goals[i],
                     " already; crop shortens it");
    }
    if (!to_size && goals[i] < 1) return Invalid("the multiple ", goals[i], " must be 1 or more");
    const Index added = to_size ? goals[i] - extent : (goals[i] - extent % goals[i]) % goals[i];
    const Index before = step.Get<bool>("center") ? added / 2 : 0;
    widths.push_back({before, added - before});
  }
  return widths;
}

absl::StatusOr<Value> Filler(const Step& step, const Value& x) {
  Number value = step.Get<Number>("value");
  if (IsFloat(PartType(x.dtype()))) return Scalar(x.graph(), x.dtype(), value);
  if (value.kind == Number::Kind::kReal && std::abs(value.real) <= 0x1p64 &&
      value.real == std::floor(value.real)) {
    value = Number::Integer(static_cast<Number::Wide>(value.real));
  }
  if (value.kind == Number::Kind::kReal || !InRange(value.integer, x.dtype())) {
    return Invalid("the value ", value, " is not one that ", x.dtype(), " holds");
  }
  return Scalar(x.graph(), x.dtype(), value);
}

Shape WithExtent(Shape shape, DimensionIndex axis, Index extent) {
  shape[axis] = extent;
  return shape;
}

// The tensor, `times` over along the axis.
Value Tiled(const Value& x, DimensionIndex axis, Index times) {
  Shape copies = x.shape();
  copies.insert(copies.begin() + axis, 1);
  return x.Reshaped(copies)
      .Stretched(WithExtent(copies, axis, times))
      .Reshaped(WithExtent(x.shape(), axis, x.shape()[axis] * times));
}

// The `width` elements beyond one end of the axis, as if both ends were mirrors.
Value Reflection(const Value& x, DimensionIndex axis, Index width, bool before) {
  const Index last = x.shape()[axis] - 1;
  if (width <= last) return x.Selected({axis, before ? width : last - 1, -1, width});
  const Value period =
      before
          ? Concatenate({x.Selected({axis, 0, 1, last}), x.Selected({axis, last, -1, last})}, axis)
          : Concatenate({x.Selected({axis, last - 1, -1, last}), x.Selected({axis, 1, 1, last})},
                        axis);
  const Index rest = width % (2 * last);
  const Value whole = Tiled(period, axis, width / (2 * last));
  const Value part = period.Selected({axis, before ? 2 * last - rest : 0, 1, rest});
  return Concatenate(before ? std::vector{part, whole} : std::vector{whole, part}, axis);
}

absl::Status CheckPad(const Step& step) {
  if (std::ranges::count(
          std::initializer_list<bool>{step.Has("widths"), step.Has("to"), step.Has("multiple")},
          true) != 1) {
    return Invalid("give one of these: widths such as [[1,1],[2,2]], to= or multiple=");
  }
  if (step.Has("widths") && step.Get<bool>("center")) {
    return Invalid("center applies only with to= or multiple=");
  }
  if (step.Get<std::string>("mode") != "constant" && step.Get<Number>("value").real != 0) {
    return Invalid("value applies only to mode=constant");
  }
  return absl::OkStatus();
}

absl::StatusOr<Results> LowerPad(const Step& step, Lowering& lowering) {
  REAXIS_RETURN_IF_ERROR(CheckPad(step));
  Value x = lowering.x();
  const std::optional<Indices> listed = step.Find<Indices>("axes");
  REAXIS_ASSIGN_OR_RETURN(const Indices axes,
                          step.Has("widths")
                              ? CheckAxes(listed.value_or(AllAxes(x.rank())), x.shape())
                              : AxesOfImage(step, lowering));
  REAXIS_ASSIGN_OR_RETURN(const std::vector<PadWidth> widths, Widths(step, axes, x.shape()));
  REAXIS_ASSIGN_OR_RETURN(const Value filler, Filler(step, x));
  const auto mode = step.Get<std::string>("mode");
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const auto axis = static_cast<DimensionIndex>(axes[i]);
    const auto [before, after] = widths[i];
    const Index extent = x.shape()[axis];
    if (before < 0 || after < 0) {
      return Invalid("the width ", std::min(before, after),
                     " is negative; slice or crop shortens an axis");
    }
    if (before == 0 && after == 0) continue;
    if (extent == 0 && mode != "constant") {
      return Invalid("axis ", axis, " of shape ", lowering.x().shape(),
                     " is empty, so only mode=constant can pad it");
    }
    const Index padded = SaturatingAdd(extent, SaturatingAdd(before, after));
    if (padded == kMaxIndex) return Invalid("the extent of axis ", axis, " overflows");
    REAXIS_RETURN_IF_ERROR(CheckSize(WithExtent(x.shape(), axis, padded), ElementSize(x.dtype())));
    const auto border = [&](Index width, bool is_before) {
      if (mode == "reflect" && extent > 1) return Reflection(x, axis, width, is_before);
      const Value repeated =
          mode == "constant" ? filler : x.Selected({axis, is_before ? 0 : extent - 1, 1, 1});
      return repeated.Stretched(WithExtent(x.shape(), axis, width));
    };
    std::vector<Value> parts;
    if (before > 0) parts.push_back(border(before, true));
    parts.push_back(x);
    if (after > 0) parts.push_back(border(after, false));
    x = Concatenate(parts, axis).Labelled(Resampled(x.labels(), {axis}));
  }
  return x;
}

}  // namespace

std::vector<StepDefinition> BorderSteps() {
  return {
      {"pad",
       "Adds a border",
       {{"widths", kPadWidths, kOptional, {}, Parameter::Printing::kUsual, "pad_width"},
        {.name = "mode",
         .type = kWord,
         .passing = kOptional,
         .fallback = "constant",
         .noun = "mode",
         .choices = {"constant", "edge", "reflect"}},
        {"value", kNumber, kKeyword, Number::Integer(0), Parameter::Printing::kUsual,
         "constant_values"},
        AxesParameter(kKeyword),
        {"to", kIntegers},
        {"multiple", kIntegers},
        FlagParameter("center")},
       LowerPad},
      {"crop", "Keeps the middle", {{"size", kIntegers, kRequired}, AxesParameter()}, LowerCrop},
  };
}

}  // namespace reaxis
