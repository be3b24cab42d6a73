#include "core/rules/matching.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "core/base/status.h"

namespace reaxis {
namespace {

std::string QuotedName(std::string_view name) { return Quoted(name, 200); }

}  // namespace

Matching::Matching(std::vector<std::string_view> names)
    : names_(std::move(names)), sorted_(names_.size()), takers_(names_.size()) {
  std::iota(sorted_.begin(), sorted_.end(), 0);
  std::ranges::sort(sorted_, {}, [&](std::size_t tensor) { return names_[tensor]; });
}

absl::StatusOr<Matching> Matching::Make(std::span<const Rule> rules,
                                        std::vector<std::string_view> names) {
  Matching made(std::move(names));
  for (const Rule& rule : rules) REAXIS_RETURN_IF_ERROR(made.Add(rule));
  return made;
}

std::span<const std::size_t> Matching::Candidates(const NamePattern& pattern) const {
  const std::string_view prefix = pattern.prefix();
  const std::size_t length = pattern.stars() > 0 ? prefix.size() : prefix.npos;
  const auto start_of = [&](std::size_t tensor) { return names_[tensor].substr(0, length); };
  return {std::ranges::lower_bound(sorted_, prefix, {}, start_of),
          std::ranges::upper_bound(sorted_, prefix, {}, start_of)};
}

std::optional<std::size_t> Matching::Find(std::string_view name) const {
  const auto found =
      std::ranges::lower_bound(sorted_, name, {}, [&](std::size_t each) { return names_[each]; });
  return found != sorted_.end() && names_[*found] == name ? std::optional(*found) : std::nullopt;
}

std::size_t Matching::InputOf(const RuleMatch& match, std::size_t input) const {
  return *Find(match.rule->inputs[input].pattern.With(match.star));
}

std::string Matching::Obstacle(const RuleMatch& match) const {
  for (const Rule::Operand& input : match.rule->inputs) {
    const std::string name = input.pattern.With(match.star);
    const std::optional<std::size_t> tensor = Find(name);
    if (!tensor) {
      return Cat(QuotedName(match.rule->key().With(match.star)), " has no ", QuotedName(name),
                 " beside it");
    }
    if (const Rule* taker = takers_[*tensor]; taker != nullptr && taker != match.rule) {
      return Cat(QuotedName(name), " goes to rule ", taker->number, ", which comes first");
    }
  }
  return "";
}

absl::Status Matching::Add(const Rule& rule) {
  const NamePattern& key = rule.key();
  const std::span<const std::size_t> found = Candidates(key);
  std::vector<std::size_t> candidates(found.begin(), found.end());
  std::ranges::sort(candidates);
  const std::size_t earlier_matches = matches_.size();
  std::string obstacle;
  std::string unequal_stars;
  for (const std::size_t tensor : candidates) {
    const std::optional<std::string_view> star = key.Match(names_[tensor]);
    if (!star) {
      if (unequal_stars.empty() && !IsTaken(tensor) && key.MatchesAsGlob(names_[tensor])) {
        unequal_stars = Cat("each * stands for the same text, so ", QuotedName(names_[tensor]),
                            " does not match");
      }
    } else if (std::string why_not = Obstacle({&rule, *star}); !why_not.empty()) {
      if (obstacle.empty()) obstacle = std::move(why_not);
    } else {
      const RuleMatch& match = matches_.emplace_back(RuleMatch{&rule, *star});
      for (std::size_t i = 0; i < rule.inputs.size(); ++i) takers_[InputOf(match, i)] = &rule;
    }
  }
  if (matches_.size() > earlier_matches) {
    if (!unequal_stars.empty()) notes_.push_back(Cat(rule.Label(), ": ", unequal_stars));
    return absl::OkStatus();
  }
  if (obstacle.empty()) obstacle = unequal_stars;
  if (obstacle.empty()) {
    obstacle = Cat("no tensor of the input matches ", QuotedName(key.With("*")),
                   earlier_matches > 0 ? " (a rule does not see the outputs of another)" : "");
    if (!names_.empty()) {
      // A name that starts alike shows best what is wrong with the pattern.
      const auto near = std::ranges::lower_bound(sorted_, key.prefix(), {},
                                                 [&](std::size_t each) { return names_[each]; });
      obstacle += Cat("; it has names such as ",
                      QuotedName(names_[near == sorted_.end() ? sorted_.back() : *near]));
    }
  }
  return Invalid(rule.Label(), " takes nothing: ", obstacle);
}

std::string Matching::Origin(const RuleMatch& match) const {
  return Cat("one that ", match.rule->Label(), " makes of ",
             QuotedName(match.rule->key().With(match.star)));
}

absl::Status Matching::CheckOutputsDiffer(std::span<const std::string_view> kept) const {
  using Output = std::pair<std::string, const RuleMatch*>;
  std::vector<Output> outputs;
  for (const RuleMatch& match : matches_) {
    for (const NamePattern& pattern : match.rule->outputs) {
      if (!outputs.emplace_back(pattern.With(match.star), &match).first.empty()) continue;
      return Invalid("a tensor would have no name: ", Origin(match));
    }
  }
  std::ranges::sort(outputs);
  const auto clash = [&](const Output& output, const std::string& other) {
    return Invalid("two tensors would be named ", QuotedName(output.first), ": ",
                   Origin(*output.second), ", and ", other);
  };
  const auto name_of = [](const Output& output) -> std::string_view { return output.first; };
  if (const auto twin = std::ranges::adjacent_find(outputs, {}, name_of); twin != outputs.end()) {
    return clash(twin[0], Origin(*twin[1].second));
  }
  for (const std::string_view name : kept) {
    const auto twin = std::ranges::lower_bound(outputs, name, {}, name_of);
    if (twin != outputs.end() && twin->first == name) return clash(*twin, "one that no rule takes");
  }
  return absl::OkStatus();
}

}  // namespace reaxis
