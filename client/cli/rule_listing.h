#pragma once

#include "absl/status/status.h"
#include "client/cli/runner.h"
#include "client/cli/tasks.h"

namespace reaxis::cli {

// What explain prints for rules: the tensors that each would take and make, with the cost of each
// use, and then those that would pass through.
absl::Status ListRules(Runner& runner, const Tasks& tasks, Access sink, bool json);

// The fields of a JSON object that give the cost and the plan, as any explanation has them.
std::string CostJson(const Description& description);

}  // namespace reaxis::cli
