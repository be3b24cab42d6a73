#include "core/ops/number.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <numbers>
#include <utility>

#include "absl/numeric/int128.h"
#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"

namespace reaxis {
namespace {

using enum Term::Kind;
using Wide = Number::Wide;

bool IsReal(const Number& number) { return number.kind == Number::Kind::kReal; }

// `exact` is the wrapped result of integer arithmetic, and `rough` the same done in doubles.
Number IntegerIfSmall(Wide exact, double rough) {
  return std::abs(rough) < 0x1p120 ? Number::Integer(exact) : Number::Real(rough);
}

std::optional<Number> ParseDigits(std::string_view written) {
  std::string text;
  for (std::size_t i = 0; i < written.size(); ++i) {
    const bool between_digits = i > 0 && i + 1 < written.size() &&
                                absl::ascii_isxdigit(written[i - 1]) &&
                                absl::ascii_isxdigit(written[i + 1]);
    if (written[i] != '_' || !between_digits) text += absl::ascii_tolower(written[i]);
  }
  const int base = text.starts_with("0x") ? 16 : text.starts_with("0b") ? 2 : 10;
  const std::string_view digits = std::string_view(text).substr(base == 10 ? 0 : 2);
  const std::string_view valid = std::string_view("0123456789abcdef").substr(0, base);
  constexpr std::size_t kMostDigits[] = {120, 36, 30};  // That stay within 2^120, for each base.
  if (!digits.empty() && digits.find_first_not_of(valid) == std::string_view::npos &&
      digits.size() <= kMostDigits[base / 8]) {
    Wide value = 0;
    for (const char digit : digits) value = value * base + static_cast<Wide>(valid.find(digit));
    return Number::Integer(value);
  }
  double real = 0;
  return absl::SimpleAtod(text, &real) ? std::optional(Number::Real(real)) : std::nullopt;
}

std::optional<bool> CompareNumbers(std::string_view symbol, auto left, auto right) {
  if (symbol == "<") return left < right;
  if (symbol == "<=") return left <= right;
  if (symbol == ">") return left > right;
  if (symbol == ">=") return left >= right;
  if (symbol == "==") return left == right;
  if (symbol == "!=") return left != right;
  return std::nullopt;
}

// The quotient rounded down, and a remainder with the sign of the divisor.
std::pair<Number, Number> FloorDivide(const Number& a, const Number& b) {
  if (!IsReal(a) && !IsReal(b)) {
    const Wide rest = a.integer % b.integer;
    const bool borrows = rest != 0 && (rest < 0) != (b.integer < 0);
    return {Number::Integer(a.integer / b.integer - (borrows ? 1 : 0)),
            Number::Integer(borrows ? rest + b.integer : rest)};
  }
  double rest = std::fmod(a.real, b.real);
  double quotient = std::round((a.real - rest) / b.real);
  if (rest != 0 && (rest < 0) != (b.real < 0)) {
    rest += b.real;
    quotient -= 1;
  }
  return {Number::Real(quotient == 0 ? std::copysign(0.0, a.real / b.real) : quotient),
          Number::Real(rest == 0 ? std::copysign(0.0, b.real) : rest)};
}

Number PowerOfNumbers(const Number& base, const Number& exponent) {
  const double rough = std::pow(base.real, exponent.real);
  if (IsReal(base) || IsReal(exponent) || exponent.integer < 0 || std::abs(rough) >= 0x1p120) {
    return Number::Real(rough);
  }
  // Only 0, 1 and -1 get here with a large exponent, and for them its parity is all that counts.
  const Wide count = exponent.integer < 128 ? exponent.integer : 2 + exponent.integer % 2;
  Wide power = 1;
  for (Wide i = 0; i < count; ++i) power *= base.integer;
  return Number::Integer(power);
}

bool IsExtent(const Term& term) {
  return term.Is(kIndexing) && term.items.size() == 2 && term.items[0].Is(kShape);
}

bool IsExtreme(const Term& call) {
  return call.items.size() == 2 && (call.text == "min" || call.text == "minimum" ||
                                    call.text == "max" || call.text == "maximum");
}

absl::StatusOr<Number> Extent(const Term& term, const Number& axis, ShapeOf shape_of) {
  REAXIS_ASSIGN_OR_RETURN(const Shape shape, shape_of(term.items[0].items[0]));
  const Wide rank = std::ssize(shape);
  if (IsReal(axis) || axis.integer < -rank || axis.integer >= rank) {
    return Invalid("is out of range for shape ", shape);
  }
  return Number::Integer(shape[static_cast<std::size_t>((axis.integer + rank) % rank)]);
}

}  // namespace

std::string RealText(double real) {
  if (std::isnan(real)) return "nan";
  std::array<char, 32> digits{};
  return {digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), real).ptr};
}

std::string ToText(const Number& number) {
  if (number.kind == Number::Kind::kBool) return number.integer != 0 ? "true" : "false";
  if (!IsReal(number)) return absl::StrFormat("%d", absl::int128(number.integer));
  const std::string text = RealText(number.real);
  return text.find_first_not_of("-0123456789") == std::string::npos ? text + ".0" : text;
}

std::optional<Number> Literal(const Term& term) {
  if (term.Is(kNumber)) return ParseDigits(term.text);
  if (!term.Is(kName)) return std::nullopt;
  std::string_view name = term.text;
  if (name.starts_with("np.")) name.remove_prefix(3);
  if (name == "true" || name == "True") return Number::Bool(true);
  if (name == "false" || name == "False") return Number::Bool(false);
  if (name == "pi") return Number::Real(std::numbers::pi);
  double real = 0;  // Takes inf and nan.
  return absl::SimpleAtod(ToAbsl(name), &real) ? std::optional(Number::Real(real)) : std::nullopt;
}

absl::StatusOr<Number> Operate(std::string_view symbol, const Number& operand) {
  if (symbol == "~") {
    if (IsReal(operand)) return Invalid("needs an integer");
    return Number::Integer(~operand.integer);
  }
  if (IsReal(operand)) return Number::Real(symbol == "-" ? -operand.real : operand.real);
  return Number::Integer(symbol == "-" ? -operand.integer : operand.integer);
}

absl::StatusOr<Number> Operate(std::string_view symbol, const Number& left, const Number& right) {
  const bool real = IsReal(left) || IsReal(right);
  if (const std::optional<bool> truth = real
                                            ? CompareNumbers(symbol, left.real, right.real)
                                            : CompareNumbers(symbol, left.integer, right.integer)) {
    return Number::Bool(*truth);
  }
  if (symbol == "&" || symbol == "|" || symbol == "^") {
    if (real) return Invalid("needs integers");
    Number bits = Number::Integer(symbol == "&"   ? left.integer & right.integer
                                  : symbol == "|" ? left.integer | right.integer
                                                  : left.integer ^ right.integer);
    bits.kind = std::max(left.kind, right.kind);
    return bits;
  }
  if (symbol == "**") return PowerOfNumbers(left, right);
  if (symbol == "*") {
    Wide product = 0;
    const double rough = left.real * right.real;
    const bool wraps = __builtin_mul_overflow(left.integer, right.integer, &product);
    return real || wraps ? Number::Real(rough) : IntegerIfSmall(product, rough);
  }
  if (symbol == "+" || symbol == "-") {
    const int sign = symbol == "+" ? 1 : -1;
    const double rough = left.real + sign * right.real;
    return real ? Number::Real(rough) : IntegerIfSmall(left.integer + sign * right.integer, rough);
  }
  if (right.real == 0) return Invalid("divides by zero");
  if (symbol == "/") return Number::Real(left.real / right.real);
  return symbol == "//" ? FloorDivide(left, right).first : FloorDivide(left, right).second;
}

bool UsesExtents(const Term& term) {
  return term.Is(kShape) || std::ranges::any_of(term.items, UsesExtents);
}

bool IsArithmetic(const Term& term) {
  if (IsExtent(term)) return IsArithmetic(term.items[1]);
  if (term.Is(kOperator) || (term.Is(kCall) && IsExtreme(term))) {
    return std::ranges::all_of(term.items, IsArithmetic);
  }
  return Literal(term).has_value();
}

absl::StatusOr<Number> Calculate(const Term& term, ShapeOf shape_of) {
  if (term.items.empty()) return *Literal(term);
  REAXIS_ASSIGN_OR_RETURN(const Number right, Calculate(term.items.back(), shape_of));
  absl::StatusOr<Number> result;
  if (IsExtent(term)) {
    result = Extent(term, right, shape_of);
  } else if (term.items.size() == 1) {
    result = Operate(term.text, right);
  } else {
    REAXIS_ASSIGN_OR_RETURN(const Number left, Calculate(term.items[0], shape_of));
    if (term.Is(kCall)) {
      return Operate(term.text.starts_with("min") ? "<" : ">", left, right)->integer != 0 ? left
                                                                                          : right;
    }
    result = Operate(term.text, left, right);
  }
  if (result.ok() || PlaceOf(result.status()) != 0) return result;
  return InvalidAt(term, Brief(term), " ", result.status().message());
}

}  // namespace reaxis
