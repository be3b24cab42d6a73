#include "client/cli/labels/axis_numbers.h"

#include <algorithm>
#include <map>

#include "core/ops/scanner.h"

namespace reaxis::cli {

std::string WithAxisNumbers(std::string text, const ResolvedChain& resolved) {
  std::map<Place, DimensionIndex, std::greater<>> from_the_end;
  for (const ResolvedStep& step : resolved.steps) {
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
