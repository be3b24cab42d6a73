// Reads the terms of chain text, whose syntax is that of Python's calls and expressions:
//
//   arguments  = [argument {"," argument} [","]]
//   argument   = [(name | string) "="] (expression | [expression] ":" [expression] [":" ...])
//   expression = operands joined by operators, with Python's precedence
//   operand    = atom {"[" arguments "]" | ".shape"}
//   atom       = number | string | name | name "(" arguments ")" | "@" (name | string) | "..."
//              | "[" expressions "]" | "(" expressions ")"
//
// A "#" starts a comment, which ends with its line.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "core/ops/term.h"

namespace reaxis {

// Keeps the first mistake and reads on with harmless values, so callers need to check only where
// they loop and when they are done.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : start_(text.data()), rest_(text) {}

  bool ok() const { return mistake_.ok(); }
  const absl::Status& mistake() const { return mistake_; }
  void Note(absl::Status mistake) { mistake_.Update(std::move(mistake)); }

  // Notes that `what` should come next, and what does.
  void Expected(std::string_view what);

  // What is left, from the next token on, and where that is.
  std::string_view Rest();
  Place Here() { return static_cast<Place>(Rest().data() - start_ + 1); }

  bool AtEnd() { return Rest().empty(); }
  bool Sees(char symbol) { return Rest().starts_with(symbol); }
  bool Accept(char symbol);

  // Empty when no name comes next. Dots may follow the first character, as in np.float32.
  std::string_view ReadName();

  // Reads "a, b =" if that is what comes next, and otherwise nothing.
  std::vector<Term> ReadAssignedNames();

  // Reads up to `closer`, and leaves that.
  std::vector<Term> ReadArguments(char closer);

  Term ReadExpression() { return ReadAbove(Precedence::kNone); }
  Term ReadOperand();

 private:
  // An expression whose operators bind more tightly than `floor`.
  Term ReadAbove(Precedence floor);
  Term ReadSigned();
  Term ReadAtom();
  Term ReadList();
  Term ReadArgument();
  Term ReadExpressionOrRange();
  std::string ReadNumber();
  std::string ReadString();
  bool AcceptAssignment();

  // After one item of a sequence that began at `first`: a comma, or else `closer` is next.
  void ExpectSeparator(Place first, char closer);

  // Works out the depth of a term from its items.
  Term Measured(Term term);
  Term Wrapped(Term::Kind kind, Term item);
  void NoteTooDeep(Place place);

  const char* start_;
  std::string_view rest_;
  int depth_ = 0;
  absl::Status mistake_;
};

// Letters, digits, "_" and all that lies beyond ASCII.
bool IsNameCharacter(char character);
bool IsDigit(char character);
bool IsQuote(char character);
bool IsSpace(char character);

}  // namespace reaxis
