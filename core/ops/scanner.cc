#include "core/ops/scanner.h"

#include <algorithm>
#include <charconv>

#include "absl/strings/ascii.h"

namespace reaxis {
namespace {

// No argument is a list of lists, so this only bounds the recursion.
constexpr int kMaxDepth = 8;

constexpr std::string_view kEscapeLetters = "ntr";
constexpr std::string_view kEscapedCharacters = "\n\t\r";

bool IsQuote(char character) { return character == '\'' || character == '"'; }

}  // namespace

bool IsDigit(char character) { return character >= '0' && character <= '9'; }
bool IsSpace(char character) { return absl::ascii_isspace(character); }

bool IsNameCharacter(char character) {
  return absl::ascii_isalnum(character) || character == '_' || !absl::ascii_isascii(character);
}

bool IsPlainName(std::string_view text) {
  return !text.empty() && !IsDigit(text[0]) && std::ranges::all_of(text, [](char character) {
    return absl::ascii_isalnum(character) || character == '_';
  });
}

std::string_view Scanner::Rest() {
  while (!rest_.empty() && IsSpace(rest_[0])) rest_.remove_prefix(1);
  return rest_;
}

bool Scanner::Accept(char symbol) {
  if (!Sees(symbol)) return false;
  rest_.remove_prefix(1);
  return true;
}

void Scanner::Expected(std::string_view what) {
  constexpr std::size_t kShownBytes = 20;
  const std::string found = AtEnd() ? "the end of the text" : Cat(Quoted(rest_, kShownBytes));
  mistake_.Note(rest_, "expected ", what, " but found ", found);
}

std::string_view Scanner::ReadName() {
  const std::string_view rest = Rest();
  std::size_t length = 0;
  // Dots may follow the first character, as in np.float32.
  while (length < rest.size() &&
         (IsNameCharacter(rest[length]) || (length > 0 && rest[length] == '.'))) {
    ++length;
  }
  rest_.remove_prefix(length);
  return rest.substr(0, length);
}

// Takes all that could belong to the number; whoever converts it finds out whether it is one.
void Scanner::SkipNumber() {
  char previous = 'e';
  while (!rest_.empty()) {
    const char next = rest_[0];
    const bool sign = (next == '-' || next == '+') && (previous == 'e' || previous == 'E');
    if (!IsNameCharacter(next) && next != '.' && !sign) break;
    previous = next;
    rest_.remove_prefix(1);
  }
}

void Scanner::SkipString() {
  for (std::size_t i = 1; i < rest_.size(); ++i) {
    if (rest_[i] == rest_[0]) return rest_.remove_prefix(i + 1);
    if (rest_[i] == '\\') ++i;
  }
  mistake_.Note(rest_, "the string ", Printable(rest_), " has no closing quote");
}

void Scanner::SkipList(int depth) {
  if (depth == kMaxDepth) {
    return mistake_.Note(rest_, "the text is nested too deeply: at most ", kMaxDepth, " levels");
  }
  const char closer = rest_[0] == '[' ? ']' : ')';
  rest_.remove_prefix(1);
  while (!mistake_.found() && !Accept(closer)) {
    ReadAtom(depth + 1);
    if (!Accept(',') && !Sees(closer)) Expected(closer == ']' ? "',' or ']'" : "',' or ')'");
  }
}

Value Scanner::ReadAtom(int depth) {
  using enum Value::Kind;
  const std::string_view start = Rest();
  const char first = start.empty() ? '\0' : start[0];
  Value::Kind kind = kName;
  if (start.starts_with("...")) {
    kind = kEllipsis;
    rest_.remove_prefix(3);
  } else if (IsDigit(first) || first == '-' || first == '+' || first == '.') {
    kind = kNumber;
    SkipNumber();
    if (Scanner ahead = *this; ahead.Accept('/')) {
      rest_ = ahead.Rest();
      SkipNumber();
    }
  } else if (IsQuote(first)) {
    kind = kString;
    SkipString();
  } else if (first == '[' || first == '(') {
    kind = kList;
    SkipList(depth);
  } else if (first == '@') {
    kind = kTensor;
    rest_.remove_prefix(1);
    if (!rest_.empty() && IsQuote(rest_[0])) {
      SkipString();
    } else if (rest_.empty() || IsSpace(rest_[0]) || ReadName().empty()) {
      Expected("a tensor's name right after '@'");
    }
  } else if (ReadName().empty()) {
    Expected("a value");
  }
  return {kind, start.substr(0, start.size() - rest_.size())};
}

Value Scanner::ReadAtomOrRange() {
  const std::string_view start = Rest();
  if (!Sees(':')) {
    const Value atom = ReadAtom();
    if (!Sees(':')) return atom;
  }
  for (int colons = 0; colons < 2 && Accept(':'); ++colons) {
    if (!Sees(':') && !Sees(',') && !Sees(')')) ReadAtom();
  }
  return {Value::Kind::kRange, start.substr(0, start.size() - rest_.size())};
}

std::string Quote(std::string_view text) {
  std::string literal = "'";
  for (const char character : text) {
    if (const std::size_t known = kEscapedCharacters.find(character); known != std::string::npos) {
      literal += {'\\', kEscapeLetters[known]};
    } else if (absl::ascii_iscntrl(character)) {
      literal += Cat("\\x", absl::Hex(character, absl::kZeroPad2));
    } else {
      if (character == '\'' || character == '\\') literal += '\\';
      literal += character;
    }
  }
  return literal + "'";
}

std::string Unquote(std::string_view literal) {
  const std::string_view inside = literal.substr(1, literal.size() - 2);
  std::string text;
  text.reserve(inside.size());
  for (std::size_t i = 0; i < inside.size(); ++i) {
    if (inside[i] != '\\') {
      text += inside[i];
      continue;
    }
    const char letter = inside[++i];
    const char* digits = inside.data() + i + 1;
    unsigned char code = 0;
    if (const std::size_t known = kEscapeLetters.find(letter); known != std::string::npos) {
      text += kEscapedCharacters[known];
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

}  // namespace reaxis
