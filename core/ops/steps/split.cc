// The step that cuts a tensor into parts.
#include "core/ops/checks.h"
#include "core/ops/lowering.h"
#include "core/ops/step_error.h"

namespace reaxis {
namespace {

absl::StatusOr<Indices> PartSizes(const Step& step, DimensionIndex axis, const Shape& shape) {
  if (step.Has("parts") == step.Has("sizes")) {
    return Invalid("give a number of equal parts, or sizes=[...]",
                   step.Has("parts") ? ", not both" : "");
  }
  const Index extent = shape[axis];
  auto sizes = step.Get<Indices>("sizes");
  const Index parts = step.Find<Index>("parts").value_or(std::ssize(sizes));
  if (parts < 1 || parts > Index{kMaxInputs}) {
    return Invalid("there would be ", parts, " parts; there may be 1 to ", kMaxInputs);
  }
  if (step.Has("parts")) {
    if (extent % parts == 0) return Indices(parts, extent / parts);
    return Invalid("axis ", axis, " of shape ", shape, " does not divide into ", parts,
                   " equal parts; sizes=[...] gives unequal ones");
  }
  Index left = extent;
  for (const Index size : sizes) {
    if (size < 0) return Invalid("the size ", size, " is negative");
    if (left >= 0) left -= size;
  }
  if (left == 0) return sizes;
  return Invalid("the sizes ", BriefList(sizes), " must add up to ", extent,
                 ", the extent of axis ", axis, " of shape ", shape);
}

absl::StatusOr<Results> LowerSplit(const Step& step, Lowering& lowering) {
  const Value& x = lowering.x();
  REAXIS_ASSIGN_OR_RETURN(const DimensionIndex axis, CheckAxis(step.Get<Index>("axis"), x.shape()));
  REAXIS_ASSIGN_OR_RETURN(Indices sizes, PartSizes(step, axis, x.shape()));
  Results results;
  Index start = 0;
  for (const Index size : sizes) {
    results.Add(Cat("part", results.values.size()), x.Selected({axis, start, 1, size}));
    start += size;
  }
  return results;
}

}  // namespace

std::vector<StepDefinition> SplitSteps() {
  return {{"split",
           "Cuts an axis into equal parts, or parts of these sizes",
           {{"parts", Parameter::Type::kInteger, Parameter::Passing::kOptional},
            AxisParameter(0),
            {"sizes", Parameter::Type::kIntegers}},
           LowerSplit}};
}

}  // namespace reaxis
