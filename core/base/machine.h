// What this process may use, with its cgroup's quotas taken into account.
#pragma once

#include <cstdint>

namespace reaxis {

int UsableCores();
std::int64_t UsableMemory();

}  // namespace reaxis
