// A tensor on its way through a chain, and the edits that only change its view.
#pragma once

#include <span>
#include <variant>
#include <vector>

#include "core/ops/primitive.h"
#include "core/plan/plan.h"

namespace reaxis {

// An empty tensor's view has a dtype and nothing else.
struct Flow {
  bool empty() const { return ElementCount(shape) == 0; }

  Shape shape;
  View view;
};

// The most DescriptionBytes that a new view may have. What would pass it is stored first, so that a
// short chain which joins a tensor to itself again and again cannot make a huge plan.
Index LargestView(const Plan& plan);

StoreId AddTemporary(Plan& plan, Index size);
StoreId AddConstant(Plan& plan, std::span<const std::byte> bytes);

// Returns the pass that writes `view` to a new temporary, and makes `view` read that instead. With
// `keep_broadcasts`, what the view repeats is written once.
Pass Materialize(Plan& plan, View& view, bool keep_broadcasts);

// The same, keeping the broadcasts of all but `axes`, which ascend.
Pass MaterializeAxes(Plan& plan, View& view, const Indices& axes);

// Gives the views the same axes, such that each axis of `shape` is a whole number of them. Adds
// passes to the plan where strides cannot do it.
void Align(Plan& plan, std::span<View* const> views, const Shape& shape);

// For an aligned view: axis i of `shape` is made of its axes from result[i] up to result[i + 1].
Indices FirstViewAxes(const View& view, const Shape& shape);

// Makes one of the flow's axes a single axis of its view, if need be of extent 1, and returns
// which. Adds a pass where strides cannot do it.
DimensionIndex IsolateAxis(Plan& plan, Flow& flow, DimensionIndex axis);

// Gives the pass a new temporary that holds these axes of a view, in that order. Returns the window
// through which the view reads it, and repeats it along its other axes.
Window AddTarget(Plan& plan, DType dtype, const Shape& extents, const Indices& order, Pass& pass);

// The primitives that only change where a view looks.
using Edit = std::variant<Transpose, Reshape, Select, Broadcast>;

void ApplyEdit(Plan& plan, const Edit& edit, Flow& flow);

Flow JoinFlows(Plan& plan, std::vector<Flow> parts, DimensionIndex axis);

}  // namespace reaxis
