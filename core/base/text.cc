#include "core/base/text.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <numeric>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"

namespace reaxis {
namespace {

// The length of the printable UTF-8 character that starts `text`, or 0.
std::size_t PrintableLength(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return lead >= 0x20 && lead != 0x7f ? 1 : 0;
  const std::size_t length = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
  if (lead < 0xc2 || lead > 0xf4 || text.size() < length) return 0;
  char32_t code = lead & (0x7f >> length);
  for (const char byte : text.substr(1, length - 1)) {
    if ((byte & 0xc0) != 0x80) return 0;
    code = code << 6 | (byte & 0x3f);
  }
  constexpr std::array<char32_t, 5> kLowestOfLength = {0, 0, 0xa0, 0x800, 0x10000};
  const bool surrogate = code >= 0xd800 && code <= 0xdfff;
  const bool moves_text = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
  return code < kLowestOfLength[length] || code > 0x10ffff || surrogate || moves_text ? 0 : length;
}

// Insertions, deletions, changes and swaps of neighbours, ignoring case.
std::size_t EditDistance(std::string_view from, std::string_view to) {
  const std::string a = absl::AsciiStrToLower(ToAbsl(from));
  const std::string b = absl::AsciiStrToLower(ToAbsl(to));
  std::vector<std::size_t> older(b.size() + 1), old(b.size() + 1), row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (std::size_t i = 1; i <= a.size(); ++i) {
    older.swap(old);
    old.swap(row);
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({old[j] + 1, row[j - 1] + 1, old[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        row[j] = std::min(row[j], older[j - 2] + 1);
      }
    }
  }
  return row.back();
}

// Other digits make another name, as in int4 and int8. So does another letter in a short word, as
// in mad and max; there only the order of the letters may be wrong, or one of them missing.
bool CouldBeSlip(std::string_view written, std::string_view name, std::size_t letters) {
  const auto sorted = [](std::string_view text, bool only_digits) {
    std::string kept = absl::AsciiStrToLower(ToAbsl(text));
    if (only_digits) std::erase_if(kept, [](char each) { return !absl::ascii_isdigit(each); });
    std::ranges::sort(kept);
    return kept;
  };
  if (sorted(written, true) != sorted(name, true)) return false;
  return letters > 4 || std::ranges::includes(sorted(name, false), sorted(written, false));
}

}  // namespace

std::string FormatList(std::span<const std::int64_t> values) {
  return Cat("[", Joined(values, ","), "]");
}

std::string Printable(std::string_view text, std::size_t limit) {
  std::string result;
  while (!text.empty()) {
    const std::size_t length = PrintableLength(text);
    const std::string character =
        length > 0 ? std::string(text.substr(0, length))
                   : absl::StrFormat("\\x%02x", static_cast<unsigned char>(text[0]));
    if (result.size() + character.size() > limit) return result + "...";
    result += character;
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return result;
}

std::string Quoted(std::string_view text, std::size_t limit) {
  return Cat("'", Printable(text, limit), "'");
}

std::string PrintablePath(std::string_view path) { return Printable(path, 256); }

std::string Suggestion(std::string_view misspelt, std::span<const std::string_view> names) {
  constexpr std::size_t kLongestName = 128;  // Bounds the quadratic comparison.
  if (misspelt.size() > kLongestName) return "";
  // Only a slip of the fingers counts, for a name that is merely similar means something else.
  const std::string_view word =
      misspelt.substr(std::min(misspelt.find_first_not_of('-'), misspelt.size()));
  std::size_t shortest = word.size() < 9 ? 1 : 2;
  std::vector<std::string_view> nearest;
  for (const std::string_view name : names) {
    const std::size_t distance = EditDistance(misspelt, name.substr(0, kLongestName));
    if (distance > shortest || !CouldBeSlip(misspelt, name, word.size())) continue;
    if (distance < std::exchange(shortest, distance)) nearest.clear();
    if (std::ranges::count(nearest, name) == 0) nearest.push_back(name);
  }
  return nearest.size() == 1 ? Cat("; did you mean '", Printable(nearest[0]), "'?") : "";
}

std::string FormatBytes(std::int64_t bytes) {
  constexpr std::array kUnits = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  auto value = static_cast<double>(bytes);
  std::size_t unit = 0;
  for (; value >= 1024; value /= 1024) ++unit;
  return absl::StrFormat("%.*f %s", value == std::floor(value) ? 0 : 1, value, kUnits[unit]);
}

absl::StatusOr<std::int64_t> ParseBytes(std::string_view text) {
  const auto refuse = [&] {
    return absl::InvalidArgumentError(
        Cat("'", Printable(text), "' is not a size; write one like 4096, 256MiB or 2GiB"));
  };
  double number = 0;
  const char* end = text.data() + text.size();
  const auto [rest, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || !(number >= 0)) return refuse();
  const std::string unit =
      absl::AsciiStrToLower(absl::StripAsciiWhitespace(ToAbsl(std::string_view(rest, end))));
  if (!unit.empty() && unit != "b") {
    const std::size_t power = std::string_view("kmgt").find(unit[0]);
    const std::string tail = unit.substr(1);
    const bool known_tail = tail.empty() || tail == "i" || tail == "ib" || tail == "b";
    if (power == std::string_view::npos || !known_tail) return refuse();
    number *= std::pow(tail == "b" ? 1000.0 : 1024.0, static_cast<double>(power + 1));
  }
  if (number >= 0x1p63) return refuse();
  return static_cast<std::int64_t>(number);
}

}  // namespace reaxis
