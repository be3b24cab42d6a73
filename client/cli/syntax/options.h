#pragma once

#include <vector>

#include "client/cli/syntax/syntax.h"

namespace reaxis::cli {

// The table of all options: what each is called, which commands take it, and what it sets.
std::vector<OptionGroup> MakeOptionGroups();

}  // namespace reaxis::cli
