// The syntax tree of one argument, as it was written.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "core/base/status.h"

namespace reaxis {

// A byte of a chain's text, counted from 1. It is 0 for what did not come from text.
using Place = std::int32_t;

// Bounds every recursion over a Term. Each bracket, call and operator adds a level.
inline constexpr int kMaxTermDepth = 128;

struct Term;

// The items of a term. Copies share them, so that copying a term costs little whatever it holds.
class Terms {
 public:
  Terms() = default;
  Terms(std::vector<Term> terms);  // NOLINT(google-explicit-constructor)
  Terms(std::initializer_list<Term> terms);

  const Term* data() const;
  std::size_t size() const;
  bool empty() const { return size() == 0; }
  const Term* begin() const { return data(); }
  const Term* end() const;
  const Term& operator[](std::size_t i) const;
  const Term& back() const;

  void push_back(Term term);

 private:
  std::shared_ptr<std::vector<Term>> terms_;
};

struct Term {
  enum class Kind : std::uint8_t {
    kNumber,    // `text` is as written, and may turn out to be no number.
    kString,    // `text` is what the quotes hold.
    kName,      // x, None, float32.
    kTensor,    // `text` is the name after the "@".
    kEllipsis,  // "...".
    kList,      // The items, in brackets or parentheses.
    kRange,     // Three items, start:stop:step, with None for each that is left out.
    kKeyword,   // `text`=item.
    kOperator,  // `text` is the symbol, and there are one or two items.
    kCall,      // `text`(items).
    kIndexing,  // The first item, indexed by the others.
    kShape,     // item.shape.
  };

  bool Is(Kind other) const { return kind == other; }
  bool IsName(std::string_view name) const { return kind == Kind::kName && text == name; }
  bool IsNone() const { return IsName("None"); }

  // Where a term was written does not count.
  bool operator==(const Term& other) const;

  Kind kind = Kind::kName;
  bool quoted = false;     // For a keyword.
  std::uint8_t depth = 1;  // Of the tree from here down.
  Place place = 0;
  std::string text;
  Terms items;
};

inline const Term* Terms::data() const { return terms_ ? terms_->data() : nullptr; }
inline std::size_t Terms::size() const { return terms_ ? terms_->size() : 0; }
inline const Term* Terms::end() const { return data() + size(); }
inline const Term& Terms::operator[](std::size_t i) const { return (*terms_)[i]; }
inline const Term& Terms::back() const { return terms_->back(); }

// Text that reads back as the same term.
std::string ToText(const Term& term);

// Python's levels of precedence, from the loosest.
enum class Precedence { kNone, kComparison, kOr, kXor, kAnd, kSum, kProduct, kSign, kPower, kAtom };

struct BinaryOperator {
  std::string_view symbol;
  Precedence precedence = Precedence::kNone;
};

// The operator that `text` starts with. Its precedence is kNone if there is none.
BinaryOperator LeadingOperator(std::string_view text);

// A string literal for `text`.
std::string Quote(std::string_view text);

// Whether the text can be written without quotes, as a keyword or after "@".
bool IsPlainName(std::string_view text);

// "@mask", with quotes where the name needs them.
std::string TensorText(std::string_view name);

// The same error, which now remembers `place` unless it has a place already.
absl::Status At(Place place, absl::Status status);
Place PlaceOf(const absl::Status& status);

template <typename... Parts>
[[gnu::cold]] absl::Status InvalidAt(const Term& term, const Parts&... parts) {
  return At(term.place, Invalid(parts...));
}

// The term, cut to a length that suits a message.
inline std::string Brief(const Term& term) { return Printable(ToText(term)); }

}  // namespace reaxis
