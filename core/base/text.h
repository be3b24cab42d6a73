// Building the text of messages.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"

namespace reaxis {

// Debian's abseil has a string_view of its own. The project uses the standard one throughout.
inline absl::string_view ToAbsl(std::string_view text) { return {text.data(), text.size()}; }
inline std::string_view FromAbsl(absl::string_view text) { return {text.data(), text.size()}; }

// "[2,3,4]".
std::string FormatList(std::span<const std::int64_t> values);

// One part of Cat: a list of integers as FormatList gives it, a type with a ToText function
// through that, and anything else as absl::StrCat takes it.
template <typename T>
decltype(auto) TextPart(const T& part) {
  if constexpr (std::is_same_v<T, std::string_view>) {
    return ToAbsl(part);
  } else if constexpr (std::is_convertible_v<const T&, std::span<const std::int64_t>>) {
    return FormatList(part);
  } else if constexpr (requires { ToText(part); }) {
    return ToText(part);
  } else {
    return (part);
  }
}

template <typename... Parts>
std::string Cat(const Parts&... parts) {
  return absl::StrCat(TextPart(parts)...);
}

// What `text_of` gives for each item, as Cat writes it, with `separator` in between.
template <typename Items, typename TextOf = std::identity>
std::string Joined(const Items& items, std::string_view separator, TextOf text_of = {}) {
  std::string text;
  std::string_view before;
  for (const auto& item : items) {
    text += Cat(std::exchange(before, separator), std::invoke(text_of, item));
  }
  return text;
}

// Someone else's text, made safe for a terminal or a log: control characters and bytes that are
// not UTF-8 are escaped, and what passes `limit` bytes becomes "...".
std::string Printable(std::string_view text, std::size_t limit = 80);

// The same in single quotes.
std::string Quoted(std::string_view text, std::size_t limit = 80);

// The same with room for a long path.
std::string PrintablePath(std::string_view path);

// "; did you mean 'NAME'?" for the closest of `names`, or nothing when none is close.
std::string Suggestion(std::string_view misspelt, std::span<const std::string_view> names);

// "512 B", "1.5 MiB".
std::string FormatBytes(std::int64_t bytes);

// Takes "4096", "256MiB", "1.5G" and "2 GB". KB, MB, GB and TB are powers of 1000; the other
// units are powers of 1024.
absl::StatusOr<std::int64_t> ParseBytes(std::string_view text);

}  // namespace reaxis
