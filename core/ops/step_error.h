// The wording that every mistake in a chain shares.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "core/ops/step.h"

namespace reaxis {

// Where in a chain a mistake is. Both numbers count from 1, and 0 stands for none.
struct ChainSite {
  std::size_t statement = 0;
  std::size_t step = 0;
  std::string_view step_name;
};

// "statement 3, step 2 (reduce): MESSAGE (line 4, column 17)", cut to well under 1 KiB. The column
// is the status's place. Parts that do not help, such as the only statement's number, are left out.
absl::Status ChainError(const Chain& chain, const ChainSite& site, const absl::Status& status);

// Checks the counts of statements and steps.
absl::Status CheckLength(const Chain& chain);

// A list that nothing has bounded yet, cut to a length that suits a message.
std::string BriefList(std::span<const Index> values);

// "unknown KIND 'NAME'", then what another library's name is here, or the name that was misspelt,
// or else the valid names.
std::string UnknownName(std::string_view kind, std::string_view name,
                        std::span<const std::string_view> valid);

// The same for a keyword of a step.
std::string UnknownArgument(std::string_view step, std::string_view name,
                            std::span<const std::string_view> valid);

}  // namespace reaxis
