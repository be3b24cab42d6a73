// Advice for a command, an option or a chain that does not exist. It names something of ours only
// where that does what the user meant.
#pragma once

#include <string>
#include <string_view>

#include "client/cli/syntax/syntax.h"

namespace reaxis::cli {

// Each starts with "; ", and points to the help when it has nothing better.
std::string AdviceOnCommand(std::string_view name);
std::string AdviceOnOption(const CommandSyntax& command, std::string_view name);

// For a request whose chain does not parse. Empty unless it looks like a file or a pipeline.
std::string AdviceOnChain(const Request& request);

}  // namespace reaxis::cli
