// Which tensors each rule takes, and what its results are called. Only names matter here.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "core/rules/rule.h"

namespace reaxis {

// One use of a rule.
struct RuleMatch {
  const Rule* rule = nullptr;
  std::string_view star;  // What the star stands for.
};

// The rules, and the text of the names, must outlive it.
class Matching {
 public:
  // Each rule in turn takes every set of tensors that its inputs name and that no earlier rule has
  // taken. One tensor may serve several such sets. The names must differ. Fails if a rule takes
  // nothing.
  static absl::StatusOr<Matching> Make(std::span<const Rule> rules,
                                       std::vector<std::string_view> names);

  // By rule, and for each in the order of the names.
  const std::vector<RuleMatch>& matches() const { return matches_; }
  // Says what a rule left alone that its author may have expected it to take.
  const std::vector<std::string>& notes() const { return notes_; }

  // A tensor is known by the position of its name.
  bool IsTaken(std::size_t tensor) const { return takers_[tensor] != nullptr; }
  std::size_t InputOf(const RuleMatch& match, std::size_t input) const;

  // Fails if two outputs would have one name, or an output that of a tensor which is `kept`.
  absl::Status CheckOutputsDiffer(std::span<const std::string_view> kept) const;

 private:
  explicit Matching(std::vector<std::string_view> names);

  // The tensors whose names could match, in the order of the names' text.
  std::span<const std::size_t> Candidates(const NamePattern& pattern) const;
  std::optional<std::size_t> Find(std::string_view name) const;
  // Says why the rule cannot take what the star stands for. Empty if it can.
  std::string Obstacle(const RuleMatch& match) const;
  absl::Status Add(const Rule& rule);
  std::string Origin(const RuleMatch& match) const;

  std::vector<std::string_view> names_;
  std::vector<std::size_t> sorted_;
  std::vector<const Rule*> takers_;
  std::vector<RuleMatch> matches_;
  std::vector<std::string> notes_;
};

}  // namespace reaxis
