// The SIMD instruction sets that the kernels were built for. The best one is used unless told.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace reaxis {

// Those that this processor runs, the best first.
std::vector<std::string> SupportedTargets();

std::string_view CurrentTarget();

// For tests and benchmarks: `name` must be supported, and no kernel may be running.
void UseTarget(std::string_view name);

}  // namespace reaxis
