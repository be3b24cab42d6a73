// Chains as text: the one parser, and the printer that undoes it.
//
//   chain     = [statement {";" statement} [";"]]
//   statement = [name {"," name} "="] (step | tensor) {"|" step}  |  tensor {"," tensor}
//   step      = name "(" arguments ")"
//
// scanner.h has the syntax of arguments.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "core/ops/step.h"

namespace reaxis {

// Blank text is the chain of no steps. An error names the statement, the step and the column.
absl::StatusOr<Chain> ParseChain(std::string_view text);

// The text of one expression, as a message of the protocol carries it.
absl::StatusOr<Term> ParseExpression(std::string_view text);

// Text that parses to the same steps.
std::string ToText(const Step& step);
std::string ToText(const Statement& statement);
std::string ToText(const Chain& chain);

// The text of each step. The first of a statement has the statement's names and source before it.
std::vector<std::string> StepLabels(const Chain& chain);

// Each step with its parameters and its summary, in indented lines that fit a terminal.
std::string StepHelp();

}  // namespace reaxis
