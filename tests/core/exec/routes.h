// Questions about a chain whose inputs and outputs are not in memory.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/ops/resolve.h"
#include "reaxis/transformer.h"

namespace reaxis::testing {

// Runs the chain between stores of each kind, under limits that are a part of its first input.
// Empty if its output agrees with the reference, and has the same bits every time.
std::string FaultOnAnyRoute(std::string_view chain, const std::vector<Tensor>& inputs);

// What the chain costs from files to a file. The chain must be valid.
Description DescribeOnFiles(std::string_view chain, const std::vector<InputSpec>& inputs,
                            Index memory_limit);

}  // namespace reaxis::testing
