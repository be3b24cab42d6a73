// What a name before parentheses stands for. A function of `map` is also a step, and a step or a
// reduction is also a function, whose first argument is the tensor that enters it.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "core/ops/functions.h"
#include "core/ops/step.h"

namespace reaxis {

// The table's own copy of the name of a step, a reduction or a function. `kind` is what a message
// calls a name that is none of them.
absl::StatusOr<std::string_view> FindCallable(std::string_view kind, std::string_view name);

// The step that `name(terms)` is, for a name that FindCallable gave. `end` is the place to blame
// for a missing argument.
absl::StatusOr<Step> BindStep(std::string_view name, std::span<const Term> terms, Place end);

// The term for each parameter of the function, or null for one that is left out.
absl::StatusOr<std::vector<const Term*>> BindFunction(const Function& function, const Term& call);

// Finds the unknown names and the wrong arguments of functions in an expression.
absl::Status CheckCalls(const Term& expression);

}  // namespace reaxis
