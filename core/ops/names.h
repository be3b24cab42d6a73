// The names that a program takes in and gives out, as far as they show without any tensor.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/ops/step.h"

namespace reaxis {

// Whether the chain mentions @name.
bool Reads(const Chain& chain, std::string_view name);

// The tensors that the chain reads and has not named itself, in the order of their first mention.
// "@self" is left out. A statement that starts from the first input counts as reading "@input".
std::vector<TensorName> InputNames(const Chain& chain);

// The names that Resolve gives the outputs. It is empty if their number depends on an extent.
std::vector<std::string> OutputNames(const Chain& chain);

}  // namespace reaxis
