// What this process may use, with its cgroup's quotas taken into account.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace reaxis {

// A quota of part of a core counts as a whole one.
int UsableCores();
std::int64_t UsableMemory();

struct CgroupQuota {
  std::optional<double> cores;
  std::optional<std::int64_t> memory;
};

// The tightest quotas on this process's cgroups and their ancestors, of version 1 or 2. /proc and
// the mounts that it names are looked for under `root`, which is empty outside tests.
CgroupQuota ReadCgroupQuota(const std::string& root);

}  // namespace reaxis
