// The wording that every mistake in a chain shares.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "reaxis/tensor.h"

namespace reaxis {

// "step 2 (reduce): MESSAGE (column 17)", cut to well under 1 KiB. Steps and columns count from 1.
// An empty name and a column of 0 are left out.
absl::Status StepError(std::size_t number, std::string_view name, std::string_view message,
                       Index column);

absl::Status TooManySteps();

// A list that nothing has bounded yet, cut to a length that suits a message.
std::string BriefList(std::span<const Index> values);

// "unknown KIND 'NAME'", then the nearest valid name, or else the valid names.
std::string UnknownName(std::string_view kind, std::string_view name,
                        std::span<const std::string_view> valid);

}  // namespace reaxis
