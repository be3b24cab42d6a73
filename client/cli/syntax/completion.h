#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace reaxis::cli {

// A script that completes commands, options and their values in "bash" or "zsh".
absl::StatusOr<std::string> CompletionScript(std::string_view shell);

}  // namespace reaxis::cli
