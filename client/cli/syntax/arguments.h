#pragma once

#include <span>
#include <string>
#include <variant>

#include "absl/status/statusor.h"
#include "client/cli/request.h"

namespace reaxis::cli {

// `words` follow the program's name. Gives a request, or the text that --help or --version prints.
absl::StatusOr<std::variant<Request, std::string>> ParseArguments(
    std::span<const std::string> words);

}  // namespace reaxis::cli
