#include "core/ops/step_error.h"

#include <algorithm>

#include "core/base/status.h"
#include "core/ops/step.h"

namespace reaxis {

absl::Status StepError(std::size_t number, std::string_view name, std::string_view message,
                       Index column) {
  constexpr std::size_t kLongestMessage = 700;
  return Invalid("step ", number, name.empty() ? "" : Cat(" (", name, ")"), ": ",
                 Printable(message, kLongestMessage),
                 column == 0 ? "" : Cat(" (column ", column, ")"));
}

absl::Status TooManySteps() {
  return Invalid("the chain is too long: it may have at most ", kMaxSteps, " steps");
}

std::string BriefList(std::span<const Index> values) {
  constexpr std::size_t kLongestList = 160;
  return Printable(FormatList(values.first(std::min(values.size(), kLongestList))), kLongestList);
}

std::string UnknownName(std::string_view kind, std::string_view name,
                        std::span<const std::string_view> valid) {
  std::string hint = Suggestion(name, valid);
  if (hint.empty()) {
    constexpr std::size_t kLongestHint = 300;
    const auto shown = [](std::string_view each) { return Printable(each); };
    if (!valid.empty()) {
      hint = Printable("; choose from " + Joined(valid, ", ", shown), kLongestHint);
    }
  }
  return Cat("unknown ", kind, " ", Quoted(name), hint);
}

}  // namespace reaxis
