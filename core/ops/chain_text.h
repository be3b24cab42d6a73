// Chains as text: the one parser, and the printer that undoes it.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "core/ops/step.h"

namespace reaxis {

// Blank text is the chain of no steps. An error names the step and the column.
absl::StatusOr<Chain> ParseChain(std::string_view text);

// Text that parses to the same steps.
std::string ToText(const Step& step);
std::string ToText(const Chain& chain);

// "@mask", with quotes where the name needs them.
std::string TensorText(const TensorName& name);

// "permute", "reduce" and so on.
std::string_view StepName(const Step& step);
std::span<const std::string_view> AllStepNames();

}  // namespace reaxis
