#include "core/base/machine.h"

#include <sched.h>
#include <unistd.h>

namespace reaxis {

int UsableCores() {
  cpu_set_t cores;
  return ::sched_getaffinity(0, sizeof(cores), &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

std::int64_t UsableMemory() { return ::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE); }

}  // namespace reaxis
