#include "core/ops/axis_labels.h"

#include <algorithm>

#include "core/base/status.h"

namespace reaxis {
namespace {

// The axes of `extent` before which lie `outer` sub-tensors. Only those of extent 1 can be several.
Indices AxesAt(const Shape& shape, Index outer, Index extent) {
  Indices axes;
  Index before = 1;
  for (DimensionIndex axis = 0; axis < Rank(shape); ++axis) {
    if (before == outer && shape[axis] == extent) axes.push_back(axis);
    before = SaturatingMultiply(before, std::max<Index>(shape[axis], 1));
  }
  return axes;
}

int WeightOf(const AxisLabel& label) { return label.name.empty() ? 0 : label.step == 0 ? 1 : 2; }

}  // namespace

AxisLabels LabelsOfInput(std::span<const std::string> names, bool first) {
  AxisLabels labels;
  for (const std::string& name : names) labels.push_back({name, 0, first && !name.empty() ? 1 : 0});
  return labels;
}

absl::StatusOr<DimensionIndex> FindAxis(const AxisLabels& labels, std::string_view name) {
  std::vector<std::string_view> names;
  for (const AxisLabel& label : labels) {
    if (!label.name.empty()) names.push_back(label.name);
  }
  if (names.empty()) {
    return Invalid("expected an integer for the axis but found ", Quoted(name),
                   "; the axes of this tensor have no names");
  }
  const Index count = std::ranges::count(names, name);
  if (count == 0) {
    return Invalid("no axis is named ", Quoted(name), "; the tensor has ",
                   Joined(names, ", ", [](std::string_view each) { return Printable(each); }));
  }
  if (count > 1) return Invalid(count, " axes are named ", Quoted(name), "; give a number");
  return std::ranges::find(labels, name, &AxisLabel::name) - labels.begin();
}

AxisLabels PickLabels(const AxisLabels& labels, const Indices& sources) {
  AxisLabels picked;
  if (labels.empty()) return picked;
  for (const Index source : sources) {
    picked.push_back(source == kNoSource ? AxisLabel() : labels[source]);
  }
  return picked;
}

AxisLabels Resampled(AxisLabels labels, const Indices& axes) {
  if (labels.empty()) return labels;
  for (const Index axis : axes) labels[axis].start = labels[axis].step = 0;
  return labels;
}

AxisLabels SelectedLabels(AxisLabels labels, DimensionIndex axis, Index start, Index step) {
  if (labels.empty()) return labels;
  labels[axis].start += start * labels[axis].step;
  labels[axis].step *= step;
  return labels;
}

AxisLabels ReshapedLabels(const AxisLabels& labels, const Shape& from, const Shape& to) {
  if (labels.empty()) return labels;
  AxisLabels reshaped(to.size());
  Index outer = 1;
  for (const Index extent : to) {
    const Indices sources = AxesAt(from, outer, extent);
    const Indices targets = AxesAt(to, outer, extent);
    for (std::size_t i = 0; sources.size() == targets.size() && i < sources.size(); ++i) {
      reshaped[targets[i]] = labels[sources[i]];
    }
    outer = SaturatingMultiply(outer, std::max<Index>(extent, 1));
  }
  return reshaped;
}

AxisLabels StretchedLabels(AxisLabels labels, const Shape& from, const Shape& to) {
  for (std::size_t axis = 0; axis < labels.size(); ++axis) {
    if (from[axis] == 1 && to[axis] != 1) labels[axis] = {};
  }
  return labels;
}

AxisLabels MergedLabels(std::span<const AxisLabels* const> each) {
  AxisLabels merged(each.empty() ? 0 : each[0]->size());
  for (std::size_t axis = 0; axis < merged.size(); ++axis) {
    const auto weight = [&](const AxisLabels* labels) { return WeightOf((*labels)[axis]); };
    const AxisLabels* best = std::ranges::max(each, {}, weight);
    AxisLabel& label = merged[axis] = (*best)[axis];
    for (const AxisLabels* other : each) {
      const AxisLabel& rival = (*other)[axis];
      if (weight(other) < weight(best) || rival == label) continue;
      label = {rival.name == label.name ? label.name : ""};
    }
  }
  return merged;
}

}  // namespace reaxis
