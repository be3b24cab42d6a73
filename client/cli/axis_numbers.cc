#include "client/cli/axis_numbers.h"

#include <algorithm>
#include <map>

#include "absl/strings/match.h"
#include "core/base/status.h"
#include "core/exec/inputs.h"
#include "core/ops/chain_text.h"
#include "core/ops/scanner.h"

namespace reaxis::cli {

absl::StatusOr<std::string> WithAxisNumbers(std::string text, std::span<const Input> inputs) {
  if (std::ranges::all_of(inputs, [](const Input& each) { return each.axis_names.empty(); })) {
    return text;
  }
  REAXIS_ASSIGN_OR_RETURN(const Chain chain, ParseChain(text));
  std::vector<InputSpec> specs;
  for (const Input& input : inputs) {
    REAXIS_ASSIGN_OR_RETURN(specs.emplace_back(), SpecOf(chain, input));
  }
  const absl::StatusOr<ResolvedChain> resolved = Resolve(chain, specs);
  // The chain may read a tensor that only the server has.
  if (!resolved.ok()) {
    const bool lacks_input = absl::StrContains(resolved.status().message(), "unknown input");
    return lacks_input ? absl::StatusOr<std::string>(std::move(text)) : resolved.status();
  }
  std::map<Place, DimensionIndex, std::greater<>> from_the_end;
  for (const ResolvedStep& step : resolved->steps) {
    from_the_end.insert(step.named_axes.begin(), step.named_axes.end());
  }
  for (const auto& [place, axis] : from_the_end) {
    Scanner scanner(std::string_view(text).substr(place - 1));
    scanner.ReadOperand();
    const std::size_t size = scanner.Here() - 1;
    std::string number = Cat(axis);
    number.resize(std::max(number.size(), size), ' ');
    text.replace(place - 1, size, number);
  }
  return text;
}

}  // namespace reaxis::cli
