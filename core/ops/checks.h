// Checks of arguments against a shape, which many steps share.
#pragma once

#include <optional>
#include <string_view>

#include "absl/status/statusor.h"
#include "core/tensor/shape.h"

namespace reaxis {

// An axis of `shape`, counted from the front. `extra` is the number of axes about to be added.
absl::StatusOr<DimensionIndex> CheckAxis(Index axis, const Shape& shape, int extra = 0);

// Distinct axes of `shape`, counted from the front, in the order given.
absl::StatusOr<Indices> CheckAxes(const Indices& axes, const Shape& shape);

// The same, ascending. Absent means all.
absl::StatusOr<Indices> CheckAxisSet(const std::optional<Indices>& axes, const Shape& shape);

// A position along an axis of `shape`, counted from the front.
absl::StatusOr<Index> CheckIndex(Index index, DimensionIndex axis, const Shape& shape);

// ByteSize's check for overflow, on a shape of any rank whose extents are not negative.
absl::Status CheckSize(const Shape& shape, Index element_size);

inline constexpr std::string_view kAdviceOnComplex =
    "; complex tensors take the layout steps, sum, mean and cumsum";

// Refuses a complex dtype.
absl::Status CheckReal(DType dtype);

// The shape that NumPy broadcasts two shapes to, if it can.
std::optional<Shape> BroadcastShape(const Shape& first, const Shape& second);

}  // namespace reaxis
