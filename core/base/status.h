// Errors: absl::Status for bad input and I/O, REAXIS_CHECK for the code's own invariants.
#pragma once

#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "core/base/text.h"

namespace reaxis {

// INVALID_ARGUMENT, with the parts joined as by Cat.
template <typename... Parts>
absl::Status Invalid(const Parts&... parts) {
  return absl::InvalidArgumentError(Cat(parts...));
}

// The same error, with "context: " before its message.
absl::Status WithContext(std::string_view context, const absl::Status& status);

// "what: reason" for an errno value. A full disk is RESOURCE_EXHAUSTED, and a path that names
// nothing usable is INVALID_ARGUMENT.
absl::Status SystemError(std::string_view what, int error_number);

[[noreturn]] void CheckFailed(const char* condition, const char* file, int line);

}  // namespace reaxis

// Holds in every build.
#define REAXIS_CHECK(condition) \
  ((condition) ? static_cast<void>(0) : ::reaxis::CheckFailed(#condition, __FILE__, __LINE__))

#define REAXIS_RETURN_IF_ERROR(...)                                                            \
  do {                                                                                         \
    if (absl::Status reaxis_status = (__VA_ARGS__); !reaxis_status.ok()) return reaxis_status; \
  } while (false)

#define REAXIS_JOIN_TOKENS(a, b) a##b
#define REAXIS_JOIN(a, b) REAXIS_JOIN_TOKENS(a, b)

// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define REAXIS_ASSIGN_THROUGH(result, target, ...) \
  auto result = (__VA_ARGS__);                     \
  if (!result.ok()) return result.status();        \
  target = *std::move(result)
// NOLINTEND(bugprone-macro-parentheses)

#define REAXIS_ASSIGN_OR_RETURN(target, ...) \
  REAXIS_ASSIGN_THROUGH(REAXIS_JOIN(reaxis_result_, __LINE__), target, __VA_ARGS__)
