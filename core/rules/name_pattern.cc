#include "core/rules/name_pattern.h"

#include "core/base/text.h"

namespace reaxis {

std::optional<std::string_view> NamePattern::Match(std::string_view name) const {
  const std::size_t fixed = SizeWith("");
  if (name.size() < fixed || !name.ends_with(parts_.back())) return std::nullopt;
  // The stars share equally what the fixed parts leave.
  const std::size_t length = stars() == 0 ? 0 : (name.size() - fixed) / stars();
  const std::string_view star = name.substr(prefix().size(), length);
  return With(star) == name ? std::optional(star) : std::nullopt;
}

bool NamePattern::MatchesAsGlob(std::string_view name) const {
  if (stars() == 0) return name == prefix();
  if (!name.starts_with(prefix())) return false;
  name.remove_prefix(prefix().size());
  for (std::size_t part = 1; part < stars(); ++part) {
    const std::size_t place = name.find(parts_[part]);
    if (place == name.npos) return false;
    name.remove_prefix(place + parts_[part].size());
  }
  return name.ends_with(parts_.back());
}

std::string NamePattern::With(std::string_view star) const { return Joined(parts_, star); }

std::size_t NamePattern::SizeWith(std::string_view star) const {
  std::size_t size = stars() * star.size();
  for (const std::string& part : parts_) size += part.size();
  return size;
}

}  // namespace reaxis
