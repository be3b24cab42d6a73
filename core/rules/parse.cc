// Cuts a text into rules, and reads each.
#include <algorithm>
#include <set>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "core/base/status.h"
#include "core/ops/chain_text.h"
#include "core/ops/scanner.h"
#include "core/rules/rule.h"

namespace reaxis {
namespace {

constexpr std::string_view kArrow = "->";
// These end a name that has no quotes. The last few mean nothing before the chain, but a name that
// took them in would hide a mistake.
constexpr std::string_view kPunctuation = ",:=#'\";|()@>";
// This bounds the size of the names that a rule makes.
constexpr std::size_t kMostStars = 8;

// A line without its comment and the white space at its end, and with its strings blanked out.
std::string CodeOf(std::string_view line) {
  std::string code;
  char quote = 0;
  for (std::size_t i = 0; i < line.size() && (quote != 0 || line[i] != '#'); ++i) {
    code += quote != 0 ? '_' : line[i];
    if (quote == 0) {
      quote = IsQuote(line[i]) ? line[i] : 0;
    } else if (line[i] == '\\' && ++i < line.size()) {
      code += '_';
    } else if (i < line.size() && line[i] == quote) {
      quote = 0;
    }
  }
  absl::StripTrailingAsciiWhitespace(&code);
  return code;
}

// The lines of one rule.
struct RuleLines {
  // Indentation means nothing, because a whole file may be indented. No chain has an arrow outside
  // a string, so a second arrow always starts another rule.
  bool GoesOnWith(std::string_view code) const {
    if (has_arrow && code.find(kArrow) != code.npos) return false;
    return is_unfinished || open_brackets > 0 || code.starts_with(kArrow) ||
           std::string_view(",:;|").find(code[0]) != code.npos;
  }

  void Add(std::string_view code) {
    has_arrow |= code.find(kArrow) != code.npos;
    is_unfinished =
        code.ends_with(kArrow) || std::string_view(",:;|=\\").find(code.back()) != code.npos;
    for (const char character : code) {
      open_brackets += character == '(' || character == '[';
      open_brackets -= character == ')' || character == ']';
    }
  }

  std::size_t line = 0;
  std::size_t start = 0;  // In the text, as is `end`.
  std::size_t end = 0;
  bool has_arrow = false;
  bool is_unfinished = false;
  Index open_brackets = 0;
};

// Blanks out each backslash that continues a line, as it does in a shell.
std::vector<RuleLines> CutIntoRules(std::string& text) {
  std::vector<RuleLines> rules;
  for (std::size_t start = 0, line = 1; start < text.size(); ++line) {
    const std::size_t end = std::min(text.find('\n', start), text.size());
    const std::string code = CodeOf(std::string_view(text).substr(start, end - start));
    if (!code.empty()) {
      const std::string_view trimmed = FromAbsl(absl::StripLeadingAsciiWhitespace(code));
      if (rules.empty() || !rules.back().GoesOnWith(trimmed)) rules.push_back({line, start});
      rules.back().Add(trimmed);
      rules.back().end = end;
      if (code.ends_with('\\')) text[start + code.size() - 1] = ' ';
    }
    start = end + 1;
  }
  return rules;
}

class RuleReader {
 public:
  RuleReader(std::string_view text, Rule& rule) : text_(text), rest_(text), rule_(rule) {}

  absl::Status Read() {
    do {
      REAXIS_RETURN_IF_ERROR(ReadInput());
    } while (Accept(","));
    if (!Accept(kArrow)) return Expected("',' or '->'");
    has_arrow_ = true;
    do {
      REAXIS_ASSIGN_OR_RETURN(NamePattern output, ReadName("the name of an output"));
      rule_.outputs.push_back(std::move(output));
    } while (Accept(","));
    const bool has_chain = Accept(":");
    if (!has_chain && !Rest().empty()) return Expected("',', or ':' and a chain,");
    rule_.head = TextBefore(text_.size() - rest_.size() - (has_chain ? 1 : 0));
    REAXIS_RETURN_IF_ERROR(CheckNames());
    return has_chain ? ReadChain() : absl::OkStatus();
  }

 private:
  std::string_view Rest() { return rest_ = Scanner(rest_).Rest(); }

  bool Accept(std::string_view symbol) {
    if (!Rest().starts_with(symbol)) return false;
    rest_.remove_prefix(symbol.size());
    return true;
  }

  // The start of the rule on one line, without comments.
  std::string TextBefore(std::size_t end) const {
    std::string shown;
    for (std::string_view rest = text_.substr(0, end); !rest.empty();) {
      const std::string_view line = rest.substr(0, rest.find('\n'));
      shown.append(line.substr(0, CodeOf(line).size())).append(" ");
      rest.remove_prefix(std::min(line.size() + 1, rest.size()));
    }
    absl::RemoveExtraAsciiWhitespace(&shown);
    return shown;
  }

  template <typename... Parts>
  absl::Status Mistake(const Parts&... parts) {
    rule_.head = TextBefore(text_.size());
    return Invalid(parts...);
  }

  absl::Status Expected(std::string_view what) {
    const std::string_view found = Rest().substr(0, Rest().find('\n'));
    std::string_view advice = "a rule is INPUTS -> OUTPUTS : CHAIN";
    if (found.size() > 1 && found[0] == ':' && IsDigit(found[1])) {
      advice = "a name with ':' in it needs quotes";
    } else if (found.starts_with(':') && !has_arrow_) {
      advice = "to keep a name, repeat it, as in *.w -> *.w : CHAIN";
    } else if (found.empty() && rule_.outputs.empty() && has_arrow_) {
      advice = "to drop tensors, pass --exclude and --drop-others, and end with the rule * -> *";
    } else if (rule_.number > 1 && rule_.outputs.empty() && rule_.inputs.size() == 1 &&
               (found.starts_with('(') || found.starts_with('|'))) {
      advice = "if this goes on with the rule before it, end that with ':', '|' or ';'";
    }
    return Mistake("expected ", what, " but found ", found.empty() ? "the end" : Quoted(found, 40),
                   "; ", advice);
  }

  absl::StatusOr<NamePattern> ReadName(std::string_view what) {
    const std::size_t before = Rest().size();
    const char quote = before > 0 && IsQuote(rest_[0]) ? rest_[0] : 0;
    const auto is_at_end = [&] {
      if (rest_.empty() || quote != 0) return rest_.empty() || rest_[0] == quote;
      return IsSpace(rest_[0]) || rest_.starts_with(kArrow) ||
             kPunctuation.find(rest_[0]) != rest_.npos;
    };
    std::vector<std::string> parts(1);
    for (rest_.remove_prefix(quote != 0 ? 1 : 0); !is_at_end(); rest_.remove_prefix(1)) {
      if (rest_[0] == '*') {
        parts.emplace_back();
        continue;
      }
      if (quote != 0 && rest_[0] == '\\' && rest_.size() > 1) rest_.remove_prefix(1);
      parts.back() += rest_[0];
    }
    if (quote != 0 && !Accept({&quote, 1})) return Mistake("a name has no closing quote");
    if (rest_.size() == before) return Expected(what);
    NamePattern pattern(std::move(parts));
    const std::string name = pattern.With("*");
    if (name.empty()) return Mistake("a name is empty");
    if (pattern.stars() > kMostStars) return Mistake("a name may have at most ", kMostStars, " *");
    if (Printable(name, name.size()) != name) {
      return Mistake("the name ", Quoted(name), " is not printable UTF-8");
    }
    return pattern;
  }

  absl::Status ReadInput() {
    // The chain writes "@" before the name, so one may well be typed here too.
    const bool has_at = Accept("@");
    REAXIS_ASSIGN_OR_RETURN(NamePattern pattern, ReadName("the name of an input"));
    TensorName name;
    if (!Rest().starts_with("=>") && Accept("=")) {
      name = pattern.With("*");
      if (IsDigit(name[0]) || !std::ranges::all_of(name, IsNameCharacter)) {
        return Mistake(Quoted(name), " is no name for an input; write one as in up=*.up.weight");
      }
      REAXIS_ASSIGN_OR_RETURN(pattern, ReadName("a tensor's name after '='"));
    } else if (has_at) {
      return Expected("'='");
    }
    rule_.inputs.push_back({std::move(name), std::move(pattern)});
    return absl::OkStatus();
  }

  absl::Status CheckNames() const {
    if (std::max(rule_.inputs.size(), rule_.outputs.size()) > kMaxInputs) {
      return Invalid("a rule may have at most ", kMaxInputs, " inputs, and as many outputs");
    }
    std::set<std::string_view> names;
    for (const auto& [name, pattern] : rule_.inputs) {
      if (name.empty() && !names.empty()) {
        return Invalid("each input after the first needs a name for the chain, as in b=",
                       Printable(pattern.With("*")));
      }
      if (name == kSelfName) return Invalid("an input cannot be named ", Quoted(name));
      if (!names.insert(name).second) return Invalid("two inputs are named ", Quoted(name));
    }
    for (const NamePattern& output : rule_.outputs) {
      if (output.stars() == 0 || rule_.key().stars() > 0) continue;
      return Invalid("the output ", Quoted(output.With("*")), " has a *, and no input has one");
    }
    return absl::OkStatus();
  }

  absl::Status ReadChain() {
    const std::string_view before = text_.substr(0, text_.size() - rest_.size());
    rule_.program = rest_;
    rule_.program_line = rule_.line - 1 + std::ranges::count(before, '\n');
    rule_.program_column = before.size() - (before.rfind('\n') + 1);
    if (Rest().empty()) return Invalid("no chain follows the ':'; to rename, leave it out");
    absl::StatusOr<Chain> chain = ParseChain(rule_.program);
    if (!chain.ok()) return rule_.Located(chain.status());
    rule_.chain = *std::move(chain);
    return absl::OkStatus();
  }

  const std::string_view text_;
  std::string_view rest_;
  Rule& rule_;
  bool has_arrow_ = false;  // Whether it has been read.
};

}  // namespace

absl::Status ParseRules(std::string_view text, std::string_view file, std::vector<Rule>& rules) {
  // Text that is copied from a web page has no-break spaces, which would become part of a name.
  std::string plain =
      absl::StrReplaceAll(ToAbsl(text), {{"\r\n", "\n"}, {"\r", "\n"}, {"\xc2\xa0", " "}});
  const std::vector<RuleLines> cut = CutIntoRules(plain);
  if (cut.empty()) {
    return Invalid(file.empty() ? Quoted(text) : PrintablePath(file), " holds no rule");
  }
  for (const RuleLines& lines : cut) {
    Rule rule{.number = rules.size() + 1, .file = std::string(file), .line = lines.line};
    const auto written = std::string_view(plain).substr(lines.start, lines.end - lines.start);
    const absl::Status status = RuleReader(written, rule).Read();
    if (!status.ok()) return WithContext(rule.Label(), status);
    rules.push_back(std::move(rule));
  }
  return absl::OkStatus();
}

}  // namespace reaxis
