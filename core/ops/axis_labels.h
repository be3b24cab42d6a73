// The names of a tensor's axes, and how they follow it through a chain.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "core/tensor/shape.h"

namespace reaxis {

struct AxisLabel {
  std::string name;  // Empty if the axis has none.
  // Position i is position start + i * step of the first input's axis of this name, so coordinates
  // along that axis still apply. The step is 0 where no such rule holds.
  Index start = 0;
  Index step = 0;

  bool operator==(const AxisLabel&) const = default;
};

// None, or one for each axis. Each function below gives none for none.
using AxisLabels = std::vector<AxisLabel>;

// In a list that says where each axis comes from, one that comes from nowhere.
inline constexpr Index kNoSource = -1;

AxisLabels LabelsOfInput(std::span<const std::string> names, bool first);

// Fails unless exactly one axis has that name.
absl::StatusOr<DimensionIndex> FindAxis(const AxisLabels& labels, std::string_view name);

// Axis i of the result is axis sources[i].
AxisLabels PickLabels(const AxisLabels& labels, const Indices& sources);

// The axes keep their names but have other positions, as after a sort, a pad or a resize.
AxisLabels Resampled(AxisLabels labels, const Indices& axes);

AxisLabels SelectedLabels(AxisLabels labels, DimensionIndex axis, Index start, Index step);

// An axis keeps its label unless it is split or merged, or is one of several of extent 1 that
// cannot be told apart.
AxisLabels ReshapedLabels(const AxisLabels& labels, const Shape& from, const Shape& to);

// An axis of extent 1 that is stretched loses its label. The shapes have one rank.
AxisLabels StretchedLabels(AxisLabels labels, const Shape& from, const Shape& to);

// For tensors that meet element by element. An axis of the first input outweighs any other, and
// between equals only what they agree on is kept.
AxisLabels MergedLabels(std::span<const AxisLabels* const> each);

}  // namespace reaxis
