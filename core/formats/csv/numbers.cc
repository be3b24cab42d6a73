#include "core/formats/csv/numbers.h"

#include <algorithm>
#include <array>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "core/base/status.h"
#include "core/formats/text/element.h"

namespace reaxis {
namespace {

bool IsAnyOf(std::string_view cell, std::initializer_list<const char*> words) {
  return std::ranges::any_of(
      words, [&](const char* word) { return absl::EqualsIgnoreCase(ToAbsl(cell), word); });
}

bool IsDigit(char c) { return absl::ascii_isdigit(c); }

bool IsPlainNumber(std::string_view plain) {
  std::array<std::byte, kLargestElement> element;
  return ParseElement(plain, DType::kComplex128, element.data()) != Parsed::kNotANumber;
}

// Removes thousands marks from the digits at `start`, if they stand every three digits.
Grouping Ungroup(std::string& text, std::size_t start, char mark) {
  const auto digits_at = [&](std::size_t at) {
    return std::find_if_not(text.begin() + at, text.end(), IsDigit) - (text.begin() + at);
  };
  const auto leading = digits_at(start);
  std::size_t at = start + leading;
  if (leading < 1 || leading > 3 || text[start] == '0' || at == text.size()) return Grouping::kNone;
  const char used = text[at];
  if (used != mark && used != '\'' && used != ' ') return Grouping::kNone;
  int groups = 0;
  for (; at < text.size() && text[at] == used && digits_at(at + 1) == 3; at += 3, ++groups) {
    text.erase(at, 1);
  }
  if (groups == 0) return Grouping::kNone;
  const bool has_decimal_mark = text.find_first_of(".,", at) == at;
  return used != mark || groups > 1 || has_decimal_mark ? Grouping::kCertain : Grouping::kDoubtful;
}

}  // namespace

bool IsMissing(std::string_view cell) {
  return IsAnyOf(cell, {"NA", "N/A", "#N/A", "#NV", "<NA>", "null"});
}

std::string_view BooleanDigit(std::string_view cell) {
  return IsAnyOf(cell, {"true", "wahr"}) ? "1" : IsAnyOf(cell, {"false", "falsch"}) ? "0" : "";
}

Grouping Respell(std::string_view cell, char decimal, std::string& plain) {
  // "1 234" may be two cells, so only a space that does not break groups digits.
  constexpr std::size_t kLongestNumber = 1200;  // Every digit of the smallest double fits.
  if (cell.size() > kLongestNumber || cell.find(' ') != cell.npos) {
    plain.clear();
    return Grouping::kNone;
  }
  plain = cell;
  if (!std::ranges::all_of(plain, absl::ascii_isascii)) {
    absl::StrReplaceAll({{"\u2212", "-"},
                         {"\u221e", "inf"},
                         {"\u2019", "'"},
                         {"\u00a0", " "},
                         {"\u202f", " "},
                         {"\xa0", " "}},  // The no-break space of Latin-1.
                        &plain);
    absl::StripAsciiWhitespace(&plain);
  }
  if (plain.starts_with('+') && !plain.starts_with("+-")) plain.erase(0, 1);
  const char other = decimal == '.' ? ',' : '.';
  const Grouping grouping = Ungroup(plain, plain.starts_with('-') ? 1 : 0, other);
  for (std::size_t i = 0; i < plain.size(); ++i) {
    const char next = plain[i + 1];  // A string ends in a zero.
    if (plain[i] == other) {
      plain[i] = '?';
    } else if (plain[i] == ',' && IsDigit(next)) {
      plain[i] = '.';
    } else if ((plain[i] == 'D' || plain[i] == 'd') && (next == '+' || next == '-')) {
      plain[i] = 'e';  // Fortran's exponent of a double.
    }
  }
  return grouping;
}

std::optional<double> ValueOf(std::string_view cell) {
  std::string plain;
  for (const char decimal : {'.', ','}) {
    Respell(cell, decimal, plain);
    std::array<std::byte, kLargestElement> element = {};
    if (ParseElement(plain, DType::kComplex128, element.data()) == Parsed::kNotANumber) continue;
    return LoadFloat(DType::kFloat64, element.data());
  }
  return std::nullopt;
}

bool IsList(std::string_view cell) {
  const std::size_t kind = cell.size() < 3 ? cell.npos : std::string_view("[({").find(cell[0]);
  if (kind == cell.npos || cell.back() != "])}"[kind]) return false;
  const std::string_view inner =
      FromAbsl(absl::StripAsciiWhitespace(ToAbsl(cell.substr(1, cell.size() - 2))));
  return inner.find_first_not_of("0123456789+-.eE,;[] \r\n") == inner.npos &&
         std::ranges::any_of(inner, IsDigit) && inner.find_first_of(",; ") != 0 &&
         inner.find_first_of(",; ") != inner.npos;
}

CellKind Classify(std::string_view cell) {
  if (cell.empty()) return CellKind::kEmpty;
  if (ValueOf(cell)) return CellKind::kNumber;
  const bool is_value = IsMissing(cell) || !BooleanDigit(cell).empty() || IsList(cell);
  return is_value ? CellKind::kOther : CellKind::kWord;
}

void DecimalEvidence::Observe(std::string_view cell) {
  if (cell.find_first_of(".,") == cell.npos) return;
  std::string plain;
  const Grouping by_point = Respell(cell, '.', plain);
  const bool point = IsPlainNumber(plain);
  const Grouping by_comma = Respell(cell, ',', plain);
  const bool comma = IsPlainNumber(plain);
  if (point && comma) {
    if (first_doubtful_.empty()) first_doubtful_ = cell;
  } else if (point || comma) {
    if (first_certain_ == 0) first_certain_ = point ? '.' : ',';
    certain_grouping_ |= (point ? by_point : by_comma) == Grouping::kCertain;
  }
}

absl::StatusOr<char> DecimalEvidence::Decide(char delimiter) const {
  if (first_certain_ != 0 || first_doubtful_.empty()) return first_certain_;
  if (first_doubtful_.find('.') != std::string::npos) return '.';
  // Semicolons are what locales with a decimal comma use.
  if (delimiter == ';') return ',';
  return Invalid("the comma in ", Quoted(first_doubtful_),
                 " could mark decimals or thousands; pass --decimal , or --decimal .");
}

}  // namespace reaxis
