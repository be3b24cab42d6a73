#pragma once

#include <csetjmp>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"

namespace reaxis {

// libjpeg and libpng report an error through a callback that must not return. This turns it into a
// status. The jump runs no destructors, so nothing that needs one may be alive between Run and
// Leave; that is why a callback first calls Record, in a statement of its own.
class ErrorTrap {
 public:
  absl::Status Run(absl::FunctionRef<void()> library_calls) {
    if (setjmp(landing_) == 0) library_calls();
    return error_;
  }

  // Keeps the first error, and returns whether there is one.
  bool Record(absl::Status status) {
    error_.Update(std::move(status));
    return !error_.ok();
  }

  [[noreturn]] void Leave() { std::longjmp(landing_, 1); }

 private:
  std::jmp_buf landing_;
  absl::Status error_;
};

}  // namespace reaxis
