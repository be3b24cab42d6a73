#include "core/ops/scanner.h"

#include <algorithm>
#include <charconv>
#include <utility>

#include "absl/strings/ascii.h"
#include "core/ops/step.h"

namespace reaxis {
namespace {

using enum Term::Kind;

// Enough to join every input.
constexpr std::size_t kMaxArguments = 2 * kMaxInputs;

constexpr std::string_view kShapeSuffix = ".shape";
// Text that was copied from a web page often has it in place of a space.
constexpr std::string_view kNoBreakSpace = "\xC2\xA0";

// The text of a string literal, given what stands between its quotes.
std::string Unescaped(std::string_view inside) {
  constexpr std::string_view kLetters = "ntr";
  constexpr std::string_view kEscaped = "\n\t\r";
  std::string text;
  for (std::size_t i = 0; i < inside.size(); ++i) {
    if (inside[i] != '\\') {
      text += inside[i];
      continue;
    }
    const char letter = inside[++i];
    const char* digits = inside.data() + i + 1;
    unsigned char code = 0;
    if (const std::size_t known = kLetters.find(letter); known != std::string::npos) {
      text += kEscaped[known];
    } else if (letter == 'x' && i + 2 < inside.size() &&
               std::from_chars(digits, digits + 2, code, 16).ptr == digits + 2) {
      text += static_cast<char>(code);
      i += 2;
    } else {
      if (!IsQuote(letter) && letter != '\\') text += '\\';  // As Python leaves an unknown escape.
      text += letter;
    }
  }
  return text;
}

}  // namespace

bool IsDigit(char character) { return character >= '0' && character <= '9'; }
bool IsQuote(char character) { return character == '\'' || character == '"'; }
bool IsSpace(char character) { return absl::ascii_isspace(character); }

bool IsNameCharacter(char character) {
  return absl::ascii_isalnum(character) || character == '_' || !absl::ascii_isascii(character);
}

std::string_view Scanner::Rest() {
  while (!rest_.empty()) {
    if (rest_[0] == '#') {
      rest_.remove_prefix(std::min(rest_.find_first_of("\r\n"), rest_.size()));
    } else if (rest_.starts_with(kNoBreakSpace)) {
      rest_.remove_prefix(kNoBreakSpace.size());
    } else if (IsSpace(rest_[0])) {
      rest_.remove_prefix(1);
    } else {
      break;
    }
  }
  return rest_;
}

bool Scanner::Accept(char symbol) {
  if (!Sees(symbol)) return false;
  rest_.remove_prefix(1);
  return true;
}

bool Scanner::AcceptAssignment() { return !Rest().starts_with("==") && Accept('='); }

void Scanner::Expected(std::string_view what) {
  constexpr std::size_t kShownBytes = 20;
  if (!ok()) return;
  const std::string found = AtEnd() ? "the end of the text" : Quoted(rest_, kShownBytes);
  Note(At(Here(), Invalid("expected ", what, " but found ", found)));
}

std::string_view Scanner::ReadName() {
  const std::string_view rest = Rest();
  std::size_t length = 0;
  while (length < rest.size() && !rest.substr(length).starts_with(kNoBreakSpace) &&
         (IsNameCharacter(rest[length]) || (length > 0 && rest[length] == '.'))) {
    ++length;
  }
  rest_.remove_prefix(length);
  return rest.substr(0, length);
}

// Takes all that could belong to the number; whoever converts it finds out whether it is one.
std::string Scanner::ReadNumber() {
  const char exponent = rest_.starts_with("0x") || rest_.starts_with("0X") ? 'p' : 'e';
  std::size_t length = 1;
  for (; length < rest_.size(); ++length) {
    const char next = rest_[length];
    const bool sign =
        (next == '-' || next == '+') && absl::ascii_tolower(rest_[length - 1]) == exponent;
    if (!IsNameCharacter(next) && next != '.' && !sign) break;
    if (rest_.substr(length).starts_with(kNoBreakSpace)) break;
  }
  return std::string(std::exchange(rest_, rest_.substr(length)).substr(0, length));
}

std::string Scanner::ReadString() {
  for (std::size_t i = 1; i < rest_.size(); ++i) {
    if (rest_[i] == rest_[0]) {
      return Unescaped(std::exchange(rest_, rest_.substr(i + 1)).substr(1, i - 1));
    }
    if (rest_[i] == '\\') ++i;
  }
  Note(At(Here(), Invalid("the string ", Printable(rest_), " has no closing quote")));
  return "";
}

std::vector<Term> Scanner::ReadAssignedNames() {
  Scanner ahead = *this;
  std::vector<Term> names;
  do {
    // The "@" is not needed here, but it is natural to write it.
    Term name{.kind = kTensor, .place = ahead.Here()};
    const bool quoted = ahead.Accept('@') && (ahead.Sees('\'') || ahead.Sees('"'));
    name.text = quoted ? ahead.ReadString() : ahead.ReadName();
    if (name.text.empty()) return {};
    names.push_back(std::move(name));
  } while (ahead.Accept(','));
  if (!ahead.AcceptAssignment()) return {};
  *this = std::move(ahead);
  return names;
}

void Scanner::NoteTooDeep(Place place) {
  Note(At(place, Invalid("the text is nested too deeply: at most ", kMaxTermDepth,
                         " levels of brackets, calls and operators")));
}

Term Scanner::Measured(Term term) {
  for (const Term& item : term.items) {
    if (item.depth >= kMaxTermDepth) {
      NoteTooDeep(term.place);
      return {};
    }
    term.depth = std::max<int>(term.depth, item.depth + 1);
  }
  return term;
}

Term Scanner::Wrapped(Term::Kind kind, Term item) {
  Term term{.kind = kind, .place = item.place};
  term.items.push_back(std::move(item));
  return Measured(std::move(term));
}

void Scanner::ExpectSeparator(Place first, char closer) {
  if (!ok() || Accept(',') || Sees(closer)) return;
  if (rest_.find("->") < rest_.find_first_of("|;'\"")) {
    Note(At(first, Invalid("a pattern goes in quotes, as 'h w -> w h'")));
  }
  // In "@a @b" a comma is missing, and any other "@" after a value is Python's operator.
  const bool starts_word = rest_.size() > 1 && (IsNameCharacter(rest_[1]) || IsQuote(rest_[1]));
  Scanner ahead = *this;
  if (Sees('@') && !(starts_word && IsSpace(*(rest_.data() - 1)))) {
    Note(At(Here(), Invalid("there is no operator @; the matrix product of x and @w is the step "
                            "compare(dot, @w, axes=[-1], other_axes=[0], all_pairs=true)")));
  } else if (Sees('.') && starts_word && !IsDigit(rest_[1])) {
    Note(At(Here(), Invalid("a tensor has only .shape, and functions go in front, as in max(x)")));
  } else if (const std::string_view word = ahead.ReadName(); word == "and" || word == "or") {
    Note(At(Here(), Invalid("write (a) ", word == "or" ? "|" : "&", " (b) for a ", word, " b")));
  } else if (word == "if") {
    Note(At(Here(), Invalid("write where(condition, a, b) for a if condition else b")));
  }
  Expected(closer == ']' ? "',' or ']'" : "',' or ')'");
}

std::vector<Term> Scanner::ReadArguments(char closer) {
  std::vector<Term> arguments;
  while (ok() && !Sees(closer)) {
    const Place first = Here();
    Term argument = ReadArgument();
    if (!argument.Is(kKeyword) && !arguments.empty() && arguments.back().Is(kKeyword)) {
      Note(At(first, Invalid("the positional argument ", Brief(argument),
                             " follows a keyword argument; a list is written in brackets, as "
                             "[0,1]")));
    }
    if (arguments.size() == kMaxArguments) {
      Note(At(first, Invalid("a step may have at most ", kMaxArguments, " arguments")));
    }
    arguments.push_back(std::move(argument));
    ExpectSeparator(first, closer);
  }
  return arguments;
}

Term Scanner::ReadArgument() {
  Term keyword{.kind = kKeyword, .quoted = Sees('\'') || Sees('"'), .place = Here()};
  const std::string_view start = rest_;
  if (!start.empty() && !IsDigit(start[0])) {
    keyword.text = keyword.quoted ? ReadString() : ReadName();
  }
  if (rest_.data() == start.data() || !AcceptAssignment()) {
    rest_ = start;
    return ReadExpressionOrRange();
  }
  keyword.items.push_back(ReadExpressionOrRange());
  return Measured(std::move(keyword));
}

Term Scanner::ReadExpressionOrRange() {
  const Term none{.place = Here(), .text = "None"};
  Term start = Sees(':') ? none : ReadExpression();
  if (!Sees(':')) return start;
  Term range{.kind = kRange, .place = none.place};
  range.items.push_back(std::move(start));
  while (range.items.size() < 3) {
    const bool given = Accept(':') && !Sees(':') && !Sees(',') && !Sees(')') && !Sees(']');
    range.items.push_back(given ? ReadExpression() : none);
  }
  return Measured(std::move(range));
}

Term Scanner::ReadAbove(Precedence floor) {
  if (depth_ == kMaxTermDepth) NoteTooDeep(Here());
  if (!ok()) return {};
  ++depth_;
  Term left = ReadSigned();
  for (bool compared = false; ok();) {
    const auto [symbol, precedence] = LeadingOperator(Rest());
    if (precedence <= floor) break;
    Term joined{.kind = kOperator, .place = Here(), .text = std::string(symbol)};
    if (rest_.starts_with("<<") || rest_.starts_with(">>")) {
      Note(InvalidAt(joined, "there are no shifts; write x * 2**n or x // 2**n"));
    }
    if (precedence == Precedence::kComparison && std::exchange(compared, true)) {
      Note(InvalidAt(joined,
                     "comparisons cannot be chained, and & and | bind more tightly than "
                     "they do; write (a < b) & (b < c)"));
    }
    rest_.remove_prefix(symbol.size());
    joined.items.push_back(std::move(left));
    joined.items.push_back(
        ReadAbove(precedence == Precedence::kPower ? Precedence::kSign : precedence));
    left = Measured(std::move(joined));
  }
  --depth_;
  return left;
}

Term Scanner::ReadSigned() {
  if (!Sees('-') && !Sees('+') && !Sees('~')) return ReadOperand();
  Term sign{.kind = kOperator, .place = Here(), .text = {rest_[0]}};
  rest_.remove_prefix(1);
  sign.items.push_back(ReadAbove(Precedence::kSign));
  return Measured(std::move(sign));
}

Term Scanner::ReadOperand() {
  Term term = ReadAtom();
  while (ok()) {
    if (Accept('[')) {
      term = Wrapped(kIndexing, std::move(term));
      for (Term& item : ReadArguments(']')) term.items.push_back(std::move(item));
      term = Measured(std::move(term));
      Accept(']');
    } else if (rest_.starts_with(kShapeSuffix)) {
      rest_.remove_prefix(kShapeSuffix.size());
      term = Wrapped(kShape, std::move(term));
    } else {
      break;
    }
  }
  return term;
}

Term Scanner::ReadList() {
  Term list{.kind = kList, .place = Here()};
  const char closer = Sees('[') ? ']' : ')';
  rest_.remove_prefix(1);
  while (ok() && !Accept(closer)) {
    list.items.push_back(ReadExpression());
    // Without a comma, parentheses only group.
    if (closer == ')' && list.items.size() == 1 && Accept(closer)) return list.items[0];
    ExpectSeparator(list.place, closer);
  }
  return Measured(std::move(list));
}

Term Scanner::ReadAtom() {
  Term term{.place = Here()};
  const char first = rest_.empty() ? '\0' : rest_[0];
  if (first == '[' || first == '(') return ReadList();
  if (rest_.starts_with("...")) {
    term.kind = kEllipsis;
    rest_.remove_prefix(3);
  } else if (IsDigit(first) || first == '.') {
    term.kind = kNumber;
    term.text = ReadNumber();
  } else if (IsQuote(first)) {
    term.kind = kString;
    term.text = ReadString();
  } else if (first == '@' && rest_.size() > 1 && IsQuote(rest_[1])) {
    term.kind = kTensor;
    Accept('@');
    term.text = ReadString();
  } else {
    if (Accept('@')) term.kind = kTensor;
    if (!rest_.empty() && IsNameCharacter(rest_[0])) term.text = ReadName();
    if (term.text.empty()) {
      Expected(term.Is(kTensor) ? "a tensor's name right after '@'" : "a value");
    } else if (term.text.ends_with(kShapeSuffix)) {
      term.text.resize(term.text.size() - kShapeSuffix.size());
      return Wrapped(kShape, std::move(term));
    } else if (term.Is(kName) && Accept('(')) {
      term.kind = kCall;
      term.items = ReadArguments(')');
      Accept(')');
    } else if (term.IsName("not") && !AtEnd() && (Sees('@') || IsNameCharacter(rest_[0]))) {
      Note(InvalidAt(term, "write ~(a) for not a"));
    }
  }
  return Measured(std::move(term));
}

}  // namespace reaxis
