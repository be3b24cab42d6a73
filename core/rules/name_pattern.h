#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace reaxis {

// A tensor's name with any number of stars, which all stand for the same text.
class NamePattern {
 public:
  // A star lies between each two parts, of which there is at least one.
  explicit NamePattern(std::vector<std::string> parts) : parts_(std::move(parts)) {}

  std::size_t stars() const { return parts_.size() - 1; }
  // What every name that it matches starts with.
  const std::string& prefix() const { return parts_[0]; }

  // The part of `name` that the star stands for. It may be empty.
  std::optional<std::string_view> Match(std::string_view name) const;
  // Whether it would match if each star could stand for a text of its own.
  bool MatchesAsGlob(std::string_view name) const;

  std::string With(std::string_view star) const;
  std::size_t SizeWith(std::string_view star) const;

 private:
  std::vector<std::string> parts_;
};

}  // namespace reaxis
