#include "core/ops/step_error.h"

#include <algorithm>
#include <optional>

#include "core/base/status.h"
#include "core/ops/foreign_names.h"

namespace reaxis {
namespace {

std::string PlaceText(const Chain& chain, Place place) {
  if (place == 0) return "";
  if (chain.line_starts.empty()) return Cat(" (column ", place, ")");
  const auto line = std::ranges::upper_bound(chain.line_starts, place) - chain.line_starts.begin();
  const Place start = line == 0 ? 1 : chain.line_starts[line - 1];
  return Cat(" (line ", line + 1, ", column ", place - start + 1, ")");
}

std::string Unknown(std::string_view kind, std::string_view name,
                    const std::optional<std::string>& translation,
                    std::span<const std::string_view> valid) {
  std::string hint = translation ? *translation : Suggestion(name, valid);
  if (hint.empty() && !valid.empty()) {
    constexpr std::size_t kLongestHint = 500;
    const auto shown = [](std::string_view each) { return Printable(each); };
    hint = Printable("; choose from " + Joined(valid, ", ", shown), kLongestHint);
  }
  return Cat("unknown ", kind, " ", Quoted(name), hint);
}

}  // namespace

absl::Status ChainError(const Chain& chain, const ChainSite& site, const absl::Status& status) {
  constexpr std::size_t kLongestMessage = 700;
  std::string where;
  if (site.step == 0 || chain.statements.size() > 1 || !chain.statements[0].names.empty()) {
    where = Cat("statement ", site.statement, site.step == 0 ? "" : ", ");
  }
  if (site.step > 0) where += Cat("step ", site.step);
  if (!site.step_name.empty()) where += Cat(" (", site.step_name, ")");
  return {status.code(), Cat(where, ": ", Printable(FromAbsl(status.message()), kLongestMessage),
                             PlaceText(chain, PlaceOf(status)))};
}

absl::Status CheckLength(const Chain& chain) {
  const auto refuse = [](const auto&... limit) {
    return Invalid("the chain is too long: it may have at most ", limit...);
  };
  if (chain.statements.size() > kMaxStatements) return refuse(kMaxStatements, " statements");
  std::size_t steps = 0;
  for (const Statement& statement : chain.statements) {
    if (statement.steps.size() > kMaxSteps) return refuse(kMaxSteps, " steps in a statement");
    steps += statement.steps.size();
  }
  return steps > kMaxProgramSteps ? refuse(kMaxProgramSteps, " steps in all") : absl::OkStatus();
}

std::string BriefList(std::span<const Index> values) {
  constexpr std::size_t kLongestList = 160;
  return Printable(FormatList(values.first(std::min(values.size(), kLongestList))), kLongestList);
}

std::string UnknownName(std::string_view kind, std::string_view name,
                        std::span<const std::string_view> valid) {
  return Unknown(kind, name, Translate(kind, name, valid), valid);
}

std::string UnknownArgument(std::string_view step, std::string_view name,
                            std::span<const std::string_view> valid) {
  return Unknown("argument", name, TranslateArgument(step, name, valid), valid);
}

}  // namespace reaxis
