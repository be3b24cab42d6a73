// A server gets no axis names with its inputs, so it is sent their numbers.
#pragma once

#include <span>
#include <string>

#include "absl/status/statusor.h"
#include "reaxis/io.h"

namespace reaxis::cli {

// The chain with a number, padded to the same length, in place of each name of an axis.
absl::StatusOr<std::string> WithAxisNumbers(std::string text, std::span<const Input> inputs);

}  // namespace reaxis::cli
