#include "core/ops/labels.h"

#include <algorithm>
#include <utility>

#include "core/ops/checks.h"
#include "core/ops/indices.h"
#include "core/tensor/box.h"

namespace reaxis {
namespace {

absl::Status CheckOptions(const Step& step, const Indices& axes) {
  if (!step.Has("by")) return Invalid("groups applies only with by=@labels");
  if (!step.Has("groups")) return Invalid("by needs groups, the number of labels");
  if (step.Has("pattern")) return Invalid("by does not apply to a pattern; give axes");
  if (axes.empty()) return Invalid("by needs an axis to fold, along which the labels lie");
  const auto groups = step.Get<Index>("groups");
  return groups < 0 ? Invalid("groups is ", groups, "; it must not be negative") : absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::optional<Labels>> FindLabels(const Step& step, Lowering& lowering,
                                                 const Indices& folded_axes) {
  if (!step.Has("by") && !step.Has("groups")) return std::nullopt;
  REAXIS_RETURN_IF_ERROR(CheckOptions(step, folded_axes));
  const Shape& shape = lowering.x().shape();
  const auto groups = step.Get<Index>("groups");
  REAXIS_ASSIGN_OR_RETURN(const DimensionIndex axis,
                          CheckAxis(step.Find<Indices>("axes").value_or(Indices{0})[0], shape));
  REAXIS_ASSIGN_OR_RETURN(const Value given, IntegerArgument(step, "by", "labels", lowering));
  const std::string name = TensorLabel(step, "by");
  if (given.shape() != Shape{shape[axis]}) {
    return Invalid("the labels ", name, " have shape ", given.shape(), ", but axis ", axis,
                   " of shape ", shape, ", the first that is folded, needs [", shape[axis], "]",
                   given.shape() == shape
                       ? Cat("; for a label on each element, put reshape(-1) first and give ",
                             "by=reshape(", name, ", -1)")
                       : "");
  }
  REAXIS_RETURN_IF_ERROR(CheckSize(shape, ElementSize(given.dtype())));
  Shape line(shape.size(), 1);
  line[axis] = shape[axis];
  Labels labels{.each = given.Reshaped(line).Stretched(shape),
                .range = {-1, groups - 1, Cat(step.name(), ": label "),
                          Cat(" of ", name, " is out of range for groups=", groups,
                              "; valid are 0 to ", groups - 1, ", and -1 to leave an element out")},
                .groups = groups,
                .axis = axis,
                .folded_axes = folded_axes};
  REAXIS_RETURN_IF_ERROR(AppendExtremes(given, labels.extremes));
  return labels;
}

absl::StatusOr<std::vector<Value>> AddFoldByLabels(Fold fold, const Labels& labels,
                                                   std::vector<Value> operands) {
  operands.insert(operands.begin() + 1, labels.each);
  operands.insert(operands.end(), labels.extremes.begin(), labels.extremes.end());
  // The primitive has the labels outermost.
  Shape shape = Pick(labels.each.shape(), OtherAxes(fold.axes, labels.each.rank()));
  shape.insert(shape.begin(), labels.groups);
  Indices order = AllAxes(Rank(shape));
  std::ranges::rotate(order, order.begin() + 1);

  std::vector<TensorSpec> specs;
  for (const Fold::Result& result : fold.results) {
    REAXIS_RETURN_IF_ERROR(CheckSize(shape, ElementSize(result.dtype)));
    specs.push_back({result.dtype, shape});
  }
  std::vector<Value> results =
      AddNode(labels.each.graph(), FoldByLabels{std::move(fold), labels.range}, operands, specs);
  for (Value& result : results) result = result.Transposed(order);
  return results;
}

Value PutLabelsInPlace(const Value& result, const Labels& labels, bool keepdims) {
  Shape shape = labels.each.shape();
  const Indices kept = OtherAxes(labels.folded_axes, Rank(shape));
  Indices order = AllAxes(result.rank() - 1);
  const auto later = kept.end() - std::ranges::lower_bound(kept, labels.axis);
  order.insert(order.end() - later, result.rank() - 1);
  Value moved = result.Transposed(order);
  if (!keepdims) return moved;
  for (const Index axis : labels.folded_axes) shape[axis] = axis == labels.axis ? labels.groups : 1;
  // A list of quantiles has an axis in front.
  if (result.rank() > Rank(kept) + 1) shape.insert(shape.begin(), result.shape()[0]);
  return moved.Reshaped(shape);
}

}  // namespace reaxis
