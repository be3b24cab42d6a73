// Any text of rules is refused, or takes only tensors that it names and gives each to one rule. The
// first line of an input lists the tensors' names, with spaces between them.

#include <cstddef>
#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_split.h"
#include "core/base/status.h"
#include "core/rules/matching.h"

namespace reaxis {
namespace {

void CheckMatching(const Matching& matching, const std::vector<std::string_view>& names) {
  std::vector<const Rule*> takers(names.size());
  std::multiset<std::string> written;
  for (const RuleMatch& match : matching.matches()) {
    for (std::size_t input = 0; input < match.rule->inputs.size(); ++input) {
      const std::size_t tensor = matching.InputOf(match, input);
      const NamePattern& pattern = match.rule->inputs[input].pattern;
      REAXIS_CHECK(pattern.With(match.star) == names[tensor]);
      REAXIS_CHECK(pattern.MatchesAsGlob(names[tensor]));
      REAXIS_CHECK(takers[tensor] == nullptr || takers[tensor] == match.rule);
      takers[tensor] = match.rule;
    }
    for (const NamePattern& output : match.rule->outputs) written.insert(output.With(match.star));
  }
  std::vector<std::string_view> kept;
  for (std::size_t tensor = 0; tensor < names.size(); ++tensor) {
    REAXIS_CHECK(matching.IsTaken(tensor) == (takers[tensor] != nullptr));
    if (takers[tensor] == nullptr) written.emplace(kept.emplace_back(names[tensor]));
  }
  const bool differ = std::set(written.begin(), written.end()).size() == written.size();
  REAXIS_CHECK(matching.CheckOutputsDiffer(kept).ok() == (differ && !written.contains("")));
}

void Try(std::string_view text) {
  const std::string_view first_line = text.substr(0, text.find('\n'));
  std::set<std::string_view> distinct;
  for (const absl::string_view name : absl::StrSplit(ToAbsl(first_line), ' ', absl::SkipEmpty())) {
    distinct.insert(FromAbsl(name));
  }
  const std::vector<std::string_view> names(distinct.rbegin(), distinct.rend());
  std::vector<Rule> rules;
  absl::Status status = ParseRules(text.substr(first_line.size()), "rules.txt", rules);
  if (status.ok()) {
    const absl::StatusOr<Matching> matching = Matching::Make(rules, names);
    if (matching.ok()) return CheckMatching(*matching, names);
    status = matching.status();
  }
  REAXIS_CHECK(absl::IsInvalidArgument(status));
}

}  // namespace
}  // namespace reaxis

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  reaxis::Try({reinterpret_cast<const char*>(data), size});
  return 0;
}
