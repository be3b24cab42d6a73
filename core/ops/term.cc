#include "core/ops/term.h"

#include <algorithm>
#include <span>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/cord.h"
#include "absl/strings/numbers.h"

namespace reaxis {
namespace {

using enum Term::Kind;

constexpr char kPlacePayload[] = "reaxis/place";

Precedence PrecedenceOf(const Term& term) {
  if (!term.Is(kOperator)) return Precedence::kAtom;
  return term.items.size() == 1 ? Precedence::kSign : LeadingOperator(term.text).precedence;
}

std::string Enclosed(const Term& term, bool needed) {
  return needed ? Cat("(", term, ")") : ToText(term);
}

std::string OperatorText(const Term& term) {
  const Precedence own = PrecedenceOf(term);
  const Term& right = term.items.back();
  if (term.items.size() == 1) return term.text + Enclosed(right, PrecedenceOf(right) < own);
  const Precedence left = PrecedenceOf(term.items[0]);
  // A power groups from the right, and comparisons do not group at all.
  const bool power = own == Precedence::kPower;
  const bool from_left = !power && own != Precedence::kComparison;
  return Cat(Enclosed(term.items[0], from_left ? left < own : left <= own), " ", term.text, " ",
             Enclosed(right, power ? PrecedenceOf(right) < Precedence::kSign
                                   : PrecedenceOf(right) <= own));
}

std::string BaseText(const Term& term) {
  const Term& base = term.items[0];
  return Enclosed(base, base.Is(kOperator) || base.Is(kNumber));
}

}  // namespace

Terms::Terms(std::vector<Term> terms)
    : terms_(std::make_shared<std::vector<Term>>(std::move(terms))) {}

Terms::Terms(std::initializer_list<Term> terms) : Terms(std::vector<Term>(terms)) {}

void Terms::push_back(Term term) {
  if (terms_.use_count() != 1) terms_ = std::make_shared<std::vector<Term>>(begin(), end());
  terms_->push_back(std::move(term));
}

bool Term::operator==(const Term& other) const {
  return kind == other.kind && quoted == other.quoted && text == other.text &&
         std::ranges::equal(items, other.items);
}

std::string ToText(const Term& term) {
  const auto bound = [&](int i) { return term.items[i].IsNone() ? "" : ToText(term.items[i]); };
  switch (term.kind) {
    case kNumber:
    case kName:
      break;
    case kString:
      return Quote(term.text);
    case kTensor:
      return TensorText(term.text);
    case kEllipsis:
      return "...";
    case kList:
      return Cat("[", Joined(term.items, ","), "]");
    case kRange:
      return Cat(bound(0), ":", bound(1), term.items[2].IsNone() ? "" : ":", bound(2));
    case kKeyword:
      return Cat(term.quoted ? Quote(term.text) : term.text, "=", term.items[0]);
    case kOperator:
      return OperatorText(term);
    case kCall:
      return Cat(term.text, "(", Joined(term.items, ", "), ")");
    case kIndexing:
      return Cat(BaseText(term), "[", Joined(std::span(term.items).subspan(1), ", "), "]");
    case kShape:
      return BaseText(term) + ".shape";
  }
  return term.text;
}

BinaryOperator LeadingOperator(std::string_view text) {
  using enum Precedence;
  // A symbol stands before those that it starts with. The arrow of a pattern is no subtraction.
  static constexpr BinaryOperator kOperators[] = {
      {"->", kNone},       {"**", kPower},      {"//", kProduct},    {"<=", kComparison},
      {">=", kComparison}, {"==", kComparison}, {"!=", kComparison}, {"<", kComparison},
      {">", kComparison},  {"|", kOr},          {"^", kXor},         {"&", kAnd},
      {"+", kSum},         {"-", kSum},         {"*", kProduct},     {"/", kProduct},
      {"%", kProduct},
  };
  for (const BinaryOperator& each : kOperators) {
    if (text.starts_with(each.symbol)) return each;
  }
  return {};
}

std::string Quote(std::string_view text) {
  constexpr std::string_view kLetters = "ntr";
  constexpr std::string_view kEscaped = "\n\t\r";
  std::string literal = "'";
  for (const char character : text) {
    if (const std::size_t known = kEscaped.find(character); known != std::string::npos) {
      literal += {'\\', kLetters[known]};
    } else if (absl::ascii_iscntrl(character)) {
      literal += Cat("\\x", absl::Hex(character, absl::kZeroPad2));
    } else {
      if (character == '\'' || character == '\\') literal += '\\';
      literal += character;
    }
  }
  return literal + "'";
}

bool IsPlainName(std::string_view text) {
  return !text.empty() && !absl::ascii_isdigit(text[0]) &&
         std::ranges::all_of(text, [](char character) {
           return absl::ascii_isalnum(character) || character == '_';
         });
}

std::string TensorText(std::string_view name) {
  return IsPlainName(name) ? Cat("@", name) : Cat("@", Quote(name));
}

absl::Status At(Place place, absl::Status status) {
  if (place != 0 && PlaceOf(status) == 0) {
    // Clang cannot link to the constructor from a string in an abseil that GCC has built.
    status.SetPayload(kPlacePayload, absl::Cord(absl::string_view(Cat(place))));
  }
  return status;
}

Place PlaceOf(const absl::Status& status) {
  const auto payload = status.GetPayload(kPlacePayload);
  Place place = 0;
  return payload && absl::SimpleAtoi(std::string(*payload), &place) ? place : 0;
}

}  // namespace reaxis
