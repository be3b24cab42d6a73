// A server gets no axis names with its inputs, so it is sent their numbers.
#pragma once

#include <string>

#include "core/ops/resolve.h"

namespace reaxis::cli {

// The chain with a number, padded to the same length, in place of each name of an axis. `resolved`
// must have been parsed from `text`.
std::string WithAxisNumbers(std::string text, const ResolvedChain& resolved);

}  // namespace reaxis::cli
