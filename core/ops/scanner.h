// The syntax of chain text, which is that of Python's calls:
//
//   chain    = [step {"|" step}]
//   step     = name "(" [argument {"," argument} [","]] ")"
//   argument = [(name | string) "="] (atom | [atom] ":" [atom] [":" [atom]])
//   atom     = number ["/" number] | string | name | "@" (name | string) | "..." | list
//   list     = "[" [atom {"," atom} [","]] "]", or the same in parentheses
//
// A value is only a checked span of the text, so scanning allocates nothing. Whoever wants a
// list's items scans its inside again.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "core/base/text.h"

namespace reaxis {

// Keeps the first mistake in a text. Reading goes on with harmless values, so callers need to
// check only where they loop and when they are done.
class FirstMistake {
 public:
  template <typename... Parts>
  [[gnu::cold]] void Note(std::string_view place, const Parts&... parts) {
    if (found()) return;
    place_ = place.data();
    message_ = Cat(parts...);
  }

  bool found() const { return !message_.empty(); }
  const char* place() const { return place_; }
  const std::string& message() const { return message_; }

 private:
  const char* place_ = nullptr;
  std::string message_;
};

struct Value {
  enum class Kind { kNumber, kString, kName, kTensor, kEllipsis, kList, kRange };

  bool IsNone() const { return kind == Kind::kName && text == "None"; }

  Kind kind = Kind::kName;
  std::string_view text;  // As written, with its quotes, brackets or "@".
};

class Scanner {
 public:
  Scanner(std::string_view text, FirstMistake& mistake) : rest_(text), mistake_(mistake) {}

  // What is left, from the next token on.
  std::string_view Rest();

  bool AtEnd() { return Rest().empty(); }
  bool Sees(char symbol) { return Rest().starts_with(symbol); }
  bool Accept(char symbol);

  // Notes that `what` should come next, and what does.
  void Expected(std::string_view what);

  // Empty when no name comes next.
  std::string_view ReadName();

  Value ReadAtom() { return ReadAtom(0); }
  Value ReadAtomOrRange();

 private:
  Value ReadAtom(int depth);
  void SkipNumber();
  void SkipString();
  void SkipList(int depth);

  std::string_view rest_;
  FirstMistake& mistake_;
};

// Letters, digits, "_" and all that lies beyond ASCII.
bool IsNameCharacter(char character);
bool IsDigit(char character);
bool IsSpace(char character);

// Whether the text can be written without quotes, as a keyword or after "@".
bool IsPlainName(std::string_view text);

// A string literal for `text`, and the text of one that the scanner has read.
std::string Quote(std::string_view text);
std::string Unquote(std::string_view literal);

}  // namespace reaxis
