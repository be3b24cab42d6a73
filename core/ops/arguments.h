// From the terms that were written to the arguments of a step.
#pragma once

#include <span>

#include "absl/status/statusor.h"
#include "core/ops/step_table.h"

namespace reaxis {

// Binds terms to parameters as Python binds the arguments of a call. An argument with extents in it
// stays a Term. `end` is the place to blame for one that is missing.
absl::StatusOr<Step> BindArguments(const StepDefinition& definition, std::span<const Term> terms,
                                   Place end);

// The step with the extents in its arguments worked out. Only expressions are still Terms.
absl::StatusOr<Step> WithExtents(Step step, ShapeOf shape_of);

// What a term means for a parameter.
absl::StatusOr<Argument> ReadArgument(const Parameter& parameter, const Term& term,
                                      ShapeOf shape_of);

}  // namespace reaxis
