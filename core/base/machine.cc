#include "core/base/machine.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <vector>

#include "absl/strings/str_split.h"

namespace reaxis {
namespace {

using Words = std::vector<std::string>;

std::vector<Words> ReadTable(const std::string& path, char separator, int most_splits) {
  std::vector<Words> rows;
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    rows.push_back(absl::StrSplit(line, absl::MaxSplits(separator, most_splits)));
  }
  return rows;
}

bool Lists(const std::string& list, const std::string& name) {
  return ("," + list + ",").find("," + name + ",") != std::string::npos;
}

// The folders of this process's cgroup for `controller`, and of each ancestor that is mounted.
Words CgroupFolders(const std::string& root, const std::string& controller) {
  Words folders;
  const std::vector<Words> groups = ReadTable(root + "/proc/self/cgroup", ':', 2);
  // "ID PARENT DEVICE SUBTREE MOUNT_POINT OPTIONS [TAGS...] - TYPE SOURCE CONTROLLERS"
  for (const Words& mount : ReadTable(root + "/proc/self/mountinfo", ' ', 64)) {
    if (mount.size() < 10) continue;
    const std::string& type = mount[mount.size() - 3];
    const bool unified = type == "cgroup2";
    if (!unified && (type != "cgroup" || !Lists(mount.back(), controller))) continue;
    // "ID:CONTROLLERS:PATH", where version 2 lists no controllers.
    for (const Words& group : groups) {
      if (group.size() != 3 || (unified ? !group[1].empty() : !Lists(group[1], controller))) {
        continue;
      }
      // A container often has only its own subtree mounted.
      const std::string subtree = mount[3] == "/" ? "" : mount[3];
      std::string below =
          group[2].starts_with(subtree + "/") ? group[2].substr(subtree.size()) : "";
      const std::string top = root + mount[4];
      for (; !below.empty(); below.erase(below.rfind('/'))) folders.push_back(top + below);
      folders.push_back(top);
    }
  }
  return folders;
}

// No limit is written as "max" or -1, or for version 1's memory as more than any machine has.
std::optional<std::int64_t> ReadPositive(std::istream& file) {
  std::int64_t value = 0;
  return file >> value && value > 0 ? std::optional(value) : std::nullopt;
}

template <typename T>
void Tighten(std::optional<T>& limit, T value) {
  limit = std::min(limit.value_or(value), value);
}

const CgroupQuota& OwnQuota() {
  static const CgroupQuota quota = ReadCgroupQuota("");
  return quota;
}

}  // namespace

CgroupQuota ReadCgroupQuota(const std::string& root) {
  CgroupQuota quota;
  const auto read_cores = [&](std::istream& runtime_file, std::istream& period_file) {
    const auto runtime = ReadPositive(runtime_file);
    const auto period = ReadPositive(period_file);
    if (runtime && period) Tighten(quota.cores, static_cast<double>(*runtime) / *period);
  };
  for (const std::string& folder : CgroupFolders(root, "cpu")) {
    std::ifstream both(folder + "/cpu.max");
    read_cores(both, both);
    std::ifstream runtime(folder + "/cpu.cfs_quota_us");
    std::ifstream period(folder + "/cpu.cfs_period_us");
    read_cores(runtime, period);
  }
  for (const std::string& folder : CgroupFolders(root, "memory")) {
    for (const char* name : {"/memory.max", "/memory.high", "/memory.limit_in_bytes"}) {
      std::ifstream file(folder + name);
      if (const auto bytes = ReadPositive(file)) Tighten(quota.memory, *bytes);
    }
    // Version 1 also tells the limit of the ancestors that are not mounted.
    std::ifstream statistics(folder + "/memory.stat");
    for (std::string word; statistics >> word;) {
      if (word != "hierarchical_memory_limit") continue;
      if (const auto bytes = ReadPositive(statistics)) Tighten(quota.memory, *bytes);
    }
  }
  return quota;
}

int UsableCores() {
  cpu_set_t allowed;
  // The call fails on a machine with more cores than the set can name.
  const double cores = ::sched_getaffinity(0, sizeof(allowed), &allowed) == 0
                           ? CPU_COUNT(&allowed)
                           : ::sysconf(_SC_NPROCESSORS_ONLN);
  return static_cast<int>(std::ceil(std::min(cores, OwnQuota().cores.value_or(cores))));
}

std::int64_t UsableMemory() {
  const std::int64_t physical = ::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE);
  return std::min(physical, OwnQuota().memory.value_or(physical));
}

}  // namespace reaxis
