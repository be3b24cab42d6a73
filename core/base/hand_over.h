// ThreadSanitizer cannot see how oneTBB and gRPC pass data between threads, since the system's
// libraries are not built with it. These calls tell it, and do nothing in any other build.
#pragma once

#include "absl/base/config.h"

#ifdef ABSL_HAVE_THREAD_SANITIZER
#include <sanitizer/tsan_interface.h>
#endif

namespace reaxis {

// All that this thread has done comes before what follows NoteTakenOver of the same address.
inline void NoteHandedOver([[maybe_unused]] void* address) {
#ifdef ABSL_HAVE_THREAD_SANITIZER
  __tsan_release(address);
#endif
}

inline void NoteTakenOver([[maybe_unused]] void* address) {
#ifdef ABSL_HAVE_THREAD_SANITIZER
  __tsan_acquire(address);
#endif
}

}  // namespace reaxis
