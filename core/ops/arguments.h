// From the terms that were written to the arguments of a step.
#pragma once

#include <span>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/ops/step_table.h"

namespace reaxis {

// Binds terms to parameters as Python binds the arguments of a call. An argument with extents or
// axis names in it stays a Term. `end` is the place to blame for one that is missing.
absl::StatusOr<Step> BindArguments(const StepDefinition& definition, std::span<const Term> terms,
                                   Place end);

// Gives the number of the axis that a term names.
using AxisOfName = absl::FunctionRef<absl::StatusOr<DimensionIndex>(const Term& name)>;

// The step with the extents and the axis names in its arguments worked out. Only expressions are
// still Terms.
absl::StatusOr<Step> Settled(Step step, ShapeOf shape_of, AxisOfName axis_of);

// What a term means for a parameter.
absl::StatusOr<Argument> ReadArgument(const Parameter& parameter, const Term& term,
                                      ShapeOf shape_of);

}  // namespace reaxis
