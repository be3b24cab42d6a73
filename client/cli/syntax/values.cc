#include "client/cli/syntax/values.h"

#include <fcntl.h>

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/time/time.h"
#include "core/base/status.h"
#include "core/formats/text/text_stream.h"
#include "core/io/memory.h"
#include "core/io/pipe.h"
#include "core/ops/reductions.h"
#include "core/ops/scanner.h"
#include "core/ops/step_error.h"

namespace reaxis::cli {
namespace {

absl::Status IsNot(std::string_view text, std::string_view what) {
  return Invalid(Quoted(text), " is not ", what);
}

bool IsNone(std::string_view text) { return absl::EqualsIgnoreCase(ToAbsl(text), "none"); }

// A file that a person wrote, as UTF-8 without a byte-order mark.
absl::StatusOr<std::string> ReadTyped(const std::string& path, std::string_view what, Index most) {
  REAXIS_ASSIGN_OR_RETURN(const File file, File::Open(path, O_RDONLY));
  std::string bytes(most + 1, '\0');
  REAXIS_ASSIGN_OR_RETURN(const Index size, ReadPipe(file, AsWritableBytes(bytes)));
  if (size > most) return Invalid(what, " may have at most ", FormatBytes(most));
  MemoryStore store({AsBytes(bytes).first(size)});
  TextStream stream(store);
  std::string text;
  for (std::string_view part; !(part = stream.Buffered()).empty(); stream.Skip(part.size())) {
    text += part;
  }
  REAXIS_RETURN_IF_ERROR(WithContext(InputName(path), stream.status()));
  return text;
}

}  // namespace

std::vector<std::string> SplitList(std::string_view text) {
  std::vector<std::string> items = absl::StrSplit(ToAbsl(text), ',', absl::SkipWhitespace());
  for (std::string& item : items) absl::StripAsciiWhitespace(&item);
  return items;
}

absl::StatusOr<Index> ParseInteger(std::string_view text) {
  Index value = 0;
  if (absl::SimpleAtoi(ToAbsl(text), &value)) return value;
  return IsNot(text, "an integer of 64 bits");
}

absl::StatusOr<Index> ParseCount(std::string_view text) {
  Index value = 0;
  if (absl::SimpleAtoi(ToAbsl(text), &value) && value >= 0) return value;
  return IsNot(text, "a count of 0 or more");
}

absl::StatusOr<Index> ParseLargeCount(std::string_view text) {
  const double count = ParseReal(text).value_or(0);
  if (count >= 1 && count <= 0x1p62 && count == std::floor(count)) return static_cast<Index>(count);
  return IsNot(text, "a whole number from 1 to 2^62");
}

absl::StatusOr<double> ParseReal(std::string_view text) {
  double value = 0;
  if (absl::SimpleAtod(ToAbsl(text), &value)) return value;
  return IsNot(text, "a number");
}

absl::StatusOr<Indices> ParseIntegers(std::string_view text) {
  const bool bracketed = (text.starts_with('[') && text.ends_with(']')) ||
                         (text.starts_with('(') && text.ends_with(')'));
  const std::string_view bare = bracketed ? text.substr(1, text.size() - 2) : text;
  absl::Status refusal = IsNot(text, "a list of integers, such as 2,0,-1");
  // A gap is more likely an unset shell variable than a slip of the finger.
  if (bare.starts_with(',') || bare.find(",,") != bare.npos) return refusal;
  Indices values;
  for (const std::string& item : SplitList(bare)) {
    if (!absl::SimpleAtoi(item, &values.emplace_back())) return refusal;
  }
  return values;
}

bool IsAxisName(std::string_view text) {
  return !text.empty() && IsNameCharacter(text[0]) && !IsDigit(text[0]);
}

absl::StatusOr<Argument> ParseAxes(std::string_view text) {
  const absl::StatusOr<Indices> numbers = ParseIntegers(text);
  if (numbers.ok()) return *numbers;
  if (text.starts_with('[') && text.ends_with(']')) text = text.substr(1, text.size() - 2);
  Term list = {.kind = Term::Kind::kList, .depth = 2};
  for (const absl::string_view item : absl::StrSplit(ToAbsl(text), ',')) {
    const std::string word(absl::StripAsciiWhitespace(item));
    if (!IsAxisName(word) && !ParseInteger(word).ok()) return numbers.status();
    list.items.push_back(
        {.kind = IsAxisName(word) ? Term::Kind::kString : Term::Kind::kNumber, .text = word});
  }
  return list;
}

absl::StatusOr<Shape> ParseChunkShape(std::string_view text) {
  REAXIS_ASSIGN_OR_RETURN(Shape shape, ParseIntegers(text));
  const auto is_extent = [](Index extent) { return extent >= 1 || extent == -1; };
  if (!shape.empty() && std::ranges::all_of(shape, is_extent)) return shape;
  return Invalid(Quoted(text), " needs an extent for each axis: from 1 on, or -1 for all of it");
}

absl::StatusOr<std::vector<double>> ParseReals(std::string_view text) {
  std::vector<double> values;
  for (const std::string& item : SplitList(text)) {
    REAXIS_ASSIGN_OR_RETURN(values.emplace_back(), ParseReal(item));
  }
  return values;
}

absl::StatusOr<std::vector<std::string>> ParseOps(std::string_view text) {
  const std::vector<std::string_view> names = ReductionNames();
  std::vector<std::string> ops = SplitList(absl::AsciiStrToLower(ToAbsl(text)));
  for (const std::string& op : ops) {
    if (std::ranges::count(names, op) > 0) continue;
    const bool skips_nan = op.starts_with("nan") && std::ranges::count(names, op.substr(3)) > 0;
    return Invalid(UnknownName("reduction", op, names),
                   skips_nan ? Cat("; here that is --op ", op.substr(3), " --skip-nan") : "");
  }
  return ops;
}

absl::StatusOr<std::vector<AxisSize>> ParseSizes(std::string_view text) {
  std::vector<AxisSize> sizes;
  for (const std::string& item : SplitList(text)) {
    const std::size_t equals = item.find('=');
    if (equals == 0 || equals == item.npos) return IsNot(item, "NAME=N, such as h=4");
    REAXIS_ASSIGN_OR_RETURN(const Index size, ParseInteger(item.substr(equals + 1)));
    sizes.push_back({item.substr(0, equals), size});
  }
  return sizes;
}

absl::StatusOr<NamedFile> ParseNamedFile(std::string_view text) {
  if (text.starts_with('@')) text.remove_prefix(1);
  const std::size_t equals = text.find('=');
  if (equals == 0 || equals == text.npos || equals + 1 == text.size()) {
    return IsNot(text, "NAME=FILE or NAME=FILE#TENSOR");
  }
  return NamedFile{std::string(text.substr(0, equals)), std::string(text.substr(equals + 1))};
}

absl::StatusOr<bool> ParseIsBigEndian(std::string_view text) {
  const std::string order = absl::AsciiStrToLower(ToAbsl(text));
  if (order == "big" || order == "little") return order == "big";
  return IsNot(text, "little or big");
}

absl::StatusOr<char> ParseDelimiter(std::string_view text) {
  if (text == "tab" || text == "\\t") return '\t';
  if (text == "space") return ' ';
  if (text == "comma") return ',';
  if (text == "semicolon") return ';';
  if (text.size() == 1 && !absl::ascii_isalnum(text[0]) && text.find_first_of("\"\r\n.+-") != 0) {
    return text[0];
  }
  return IsNot(text, "tab, space, or one character that no number has");
}

absl::StatusOr<char> ParseDecimalMark(std::string_view text) {
  if (text == "." || text == "point") return '.';
  if (text == "," || text == "comma") return ',';
  return IsNot(text, "'.' or ','");
}

absl::StatusOr<std::string> ParseCommentMarks(std::string_view text) {
  if (IsNone(text)) return "";
  const auto in_no_number = [](char c) {
    return absl::ascii_isgraph(c) && !absl::ascii_isdigit(c) && c != '.' && c != '+' && c != '-';
  };
  // One letter is taken, as Fortran's C. Several are a word, such as "off".
  if (!text.empty() && std::ranges::all_of(text, in_no_number) &&
      std::ranges::count_if(text, absl::ascii_isalpha) <= 1) {
    return std::string(text);
  }
  return IsNot(text, "none, or characters that start no number, such as '#%'");
}

absl::StatusOr<char> ParseQuote(std::string_view text) {
  if (IsNone(text)) return '\0';
  if (text.size() == 1 && absl::ascii_ispunct(text[0]) && text.find_first_of(".+-") != 0) {
    return text[0];
  }
  return IsNot(text, "none, or one character that no number has");
}

absl::StatusOr<bool> ParseIsFloats(std::string_view text) {
  if (absl::EqualsIgnoreCase(ToAbsl(text), "floats")) return true;
  return IsNot(text, "floats");
}

std::string OtherMeaningOfDType(std::string_view name) {
  if (name.size() == 2 && name.find_first_of("FIU") == 0 && name != "I8" && name != "U8") {
    return Cat("safetensors counts bits, so there it would be a type of ", name.substr(1), " bits");
  }
  const std::string lower = absl::AsciiStrToLower(ToAbsl(name));
  if (lower.ends_with("cfloat") && !lower.starts_with("torch.")) {
    return "NumPy's cfloat is complex128";
  }
  if (lower == "byte" || lower == "torch.byte") return "PyTorch's byte is uint8";
  return "";
}

absl::StatusOr<int> ParseThreads(std::string_view text) {
  constexpr int kMostThreads = 1024;
  int count = 0;
  if (absl::SimpleAtoi(ToAbsl(text), &count) && count >= 1 && count <= kMostThreads) return count;
  return IsNot(text, Cat("a count from 1 to ", kMostThreads));
}

absl::StatusOr<Index> ParseLimit(std::string_view text) {
  REAXIS_ASSIGN_OR_RETURN(const Index bytes, ParseBytes(text));
  if (bytes > 0) return bytes;
  return IsNot(text, "a size above zero");
}

absl::StatusOr<std::string> ParseFolder(const std::string& path) {
  if (std::error_code unknown; std::filesystem::is_directory(path, unknown)) return path;
  return IsNot(path, "a folder");
}

absl::StatusOr<std::chrono::milliseconds> ParseTimeout(std::string_view text) {
  absl::Duration time;
  if ((absl::ParseDuration(ToAbsl(text), &time) || absl::ParseDuration(Cat(text, "s"), &time)) &&
      time >= absl::ZeroDuration() && time <= absl::Hours(24 * 365)) {
    return absl::ToChronoMilliseconds(absl::Ceil(time, absl::Milliseconds(1)));
  }
  return IsNot(text, "a time of up to a year, such as 30, 500ms or 2m");
}

absl::StatusOr<Header> ParseMetadata(std::string_view text) {
  const std::size_t mark = text.find_first_of("=:");
  if (mark == text.npos) return Invalid(Quoted(text), " is not KEY=VALUE");
  const auto trimmed = [](std::string_view part) {
    return std::string(absl::StripAsciiWhitespace(ToAbsl(part)));
  };
  return Header(trimmed(text.substr(0, mark)), trimmed(text.substr(mark + 1)));
}

absl::Status AddRule(const std::string& text, std::vector<Rule>& rules) {
  absl::Status status = ParseRules(text, "", rules);
  std::error_code unknown;
  if (status.ok() || !std::filesystem::is_regular_file(text, unknown)) return status;
  return Invalid(Quoted(text), " is no rule; for a file of them, write --rules");
}

absl::Status ReadRules(const std::string& path, std::vector<Rule>& rules) {
  if (std::error_code unknown;
      absl::StrContains(path, "->") && !std::filesystem::exists(path, unknown)) {
    return Invalid(Quoted(path), " is no file; for a rule itself, write --rule");
  }
  constexpr Index kMostRuleBytes = Index{1} << 20;
  REAXIS_ASSIGN_OR_RETURN(const std::string text, ReadTyped(path, "rules", kMostRuleBytes));
  return ParseRules(text, path, rules);
}

absl::StatusOr<std::string> ReadToken(const std::string& path) {
  REAXIS_ASSIGN_OR_RETURN(std::string token, ReadSmallFile(path));
  // The client checks a token, but would take an empty one for none.
  if (token.empty()) return Invalid(PrintablePath(path), " is empty");
  return token;
}

absl::StatusOr<std::string> ReadChainFile(const std::string& path) {
  return ReadTyped(path, "a chain", kMaxChainBytes);
}

}  // namespace reaxis::cli
