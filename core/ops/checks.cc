#include "core/ops/checks.h"

#include <algorithm>

#include "core/base/status.h"
#include "core/ops/step_error.h"
#include "core/tensor/box.h"
#include "core/tensor/dtype.h"

namespace reaxis {

absl::StatusOr<DimensionIndex> CheckAxis(Index axis, const Shape& shape, int extra) {
  const DimensionIndex rank = Rank(shape) + extra;
  if (axis >= -rank && axis < rank) {
    return static_cast<DimensionIndex>(axis < 0 ? axis + rank : axis);
  }
  return Invalid("axis ", axis, " is out of range for shape ", shape,
                 rank == 0 ? ", which has no axes" : Cat("; valid are ", -rank, " to ", rank - 1));
}

absl::StatusOr<Indices> CheckAxes(const Indices& axes, const Shape& shape) {
  Indices checked;
  for (const Index written : axes) {
    REAXIS_ASSIGN_OR_RETURN(const DimensionIndex axis, CheckAxis(written, shape));
    if (std::ranges::count(checked, axis) > 0) {
      return Invalid("axis ", axis, " is repeated in ", BriefList(axes), "; each axis of shape ",
                     shape, " may appear once");
    }
    checked.push_back(axis);
  }
  return checked;
}

absl::StatusOr<Indices> CheckAxisSet(const std::optional<Indices>& axes, const Shape& shape) {
  if (!axes) return AllAxes(Rank(shape));
  REAXIS_ASSIGN_OR_RETURN(Indices checked, CheckAxes(*axes, shape));
  std::ranges::sort(checked);
  return checked;
}

absl::StatusOr<Index> CheckIndex(Index index, DimensionIndex axis, const Shape& shape) {
  const Index extent = shape[axis];
  if (index >= -extent && index < extent) return index < 0 ? index + extent : index;
  return Invalid(
      "index ", index, " is out of range for axis ", axis, " of shape ", shape,
      extent == 0 ? ", which is empty" : Cat("; valid are ", -extent, " to ", extent - 1));
}

absl::Status CheckSize(const Shape& shape, Index element_size) {
  if (SizeFits(shape, element_size)) return absl::OkStatus();
  return Invalid("shape ", BriefList(shape),
                 " overflows: its extents must multiply to less than 2^63 bytes");
}

absl::Status CheckReal(DType dtype) {
  if (!IsComplex(dtype)) return absl::OkStatus();
  return Invalid("the tensor is ", dtype, kAdviceOnComplex);
}

std::optional<Shape> BroadcastShape(const Shape& first, const Shape& second) {
  if (first.size() < second.size()) return BroadcastShape(second, first);
  Shape shape = first;
  auto extent = shape.end() - second.size();
  for (const Index other : second) {
    if (*extent == 1) *extent = other;
    if (*extent++ != other && other != 1) return std::nullopt;
  }
  return shape;
}

}  // namespace reaxis
