#include "core/formats/text/element.h"

#include <array>
#include <charconv>
#include <cmath>
#include <cstring>
#include <limits>

#include "absl/strings/charconv.h"
#include "core/tensor/dtype.h"
#include "core/tensor/numbers.h"

namespace reaxis {
namespace {

// The first `size` bytes of a little-endian T.
template <typename T>
T Load(const std::byte* element, std::size_t size = sizeof(T)) {
  T value{};
  std::memcpy(&value, element, size);
  return value;
}

template <typename T, typename... Style>
void AppendChars(std::string& text, T value, Style... style) {
  std::array<char, 40> buffer;
  text.append(buffer.data(), std::to_chars(buffer.begin(), buffer.end(), value, style...).ptr);
}

template <typename T>
void AppendShortest(T value, std::string& text) {
  // Above this the digits written in full would be more than the type has.
  constexpr T kLargestInFull = sizeof(T) == 4 ? 1e8 : 1e16;
  const T magnitude = std::abs(value);
  const bool in_full = magnitude == 0 || (magnitude >= T{1e-4} && magnitude < kLargestInFull);
  AppendChars(text, value, in_full ? std::chars_format::fixed : std::chars_format::scientific);
  if (in_full && value == std::trunc(value)) text += ".0";
}

template <typename T>
Parsed ParseFloat(std::string_view text, T& value) {
  const auto [rest, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error == std::errc::invalid_argument || rest != text.data() + text.size()) {
    return Parsed::kNotANumber;
  }
  if (error == std::errc()) return Parsed::kOk;
  // The standard function does not tell too small from too large.
  double bound = 0;
  absl::from_chars(text.data(), text.data() + text.size(), bound);
  if (std::abs(bound) >= 1) return Parsed::kDoesNotFit;
  value = static_cast<T>(bound);
  return Parsed::kOk;
}

Parsed ParseReal(std::string_view text, DType dtype, std::byte* element) {
  if (dtype == DType::kFloat32) {
    float value = 0;
    const Parsed parsed = ParseFloat(text, value);
    std::memcpy(element, &value, sizeof(value));
    return parsed;
  }
  double value = 0;
  if (const Parsed parsed = ParseFloat(text, value); parsed != Parsed::kOk) return parsed;
  WithNumber(dtype,
             [&]<typename Number>(Number) { WriteNumber(element, 0, Number::Narrow(value)); });
  // A cast would give infinity for a number that is too large, or NaN where the dtype has none.
  const double stored = LoadFloat(dtype, element);
  const bool fits = std::isfinite(stored) || stored == value || std::isnan(value);
  return fits ? Parsed::kOk : Parsed::kDoesNotFit;
}

Parsed ParseInteger(std::string_view text, DType dtype, std::byte* element) {
  static_assert(std::numeric_limits<long double>::digits >= 64);
  long double value = 0;
  std::int64_t plain = 0;
  if (const auto [rest, error] = std::from_chars(text.data(), text.data() + text.size(), plain);
      error == std::errc() && rest == text.data() + text.size()) {
    value = static_cast<long double>(plain);
  } else {
    if (const Parsed parsed = ParseFloat(text, value); parsed != Parsed::kOk) return parsed;
    if (value != std::trunc(value)) return Parsed::kDoesNotFit;
  }
  const bool is_signed = KindOf(dtype) == DTypeKind::kSigned;
  const Index bits = dtype == DType::kBool ? 1 : 8 * ElementSize(dtype) - (is_signed ? 1 : 0);
  const auto largest = static_cast<long double>(~std::uint64_t{0} >> (64 - bits));
  if (value > largest || value < (is_signed ? -largest - 1 : 0)) return Parsed::kDoesNotFit;
  const std::uint64_t pattern =
      value < 0 ? static_cast<std::int64_t>(value) : static_cast<std::uint64_t>(value);
  std::memcpy(element, &pattern, ElementSize(dtype));
  return Parsed::kOk;
}

Parsed ParseComplex(std::string_view text, DType part, std::byte* element) {
  if (text.starts_with('(') && text.ends_with(')')) {
    text = text.substr(1, text.size() - 2);
    // Accountants write a negative number in brackets.
    if (!text.ends_with('j')) return Parsed::kNotANumber;
  }
  std::string_view real = text;
  std::string_view imaginary = "0";
  if (text.ends_with('j') || text.ends_with('i')) {
    text.remove_suffix(1);
    std::size_t split = 0;  // At the first sign that belongs neither to the start nor an exponent.
    for (std::size_t i = text.size(); i-- > 1;) {
      if ((text[i] == '+' || text[i] == '-') && text[i - 1] != 'e' && text[i - 1] != 'E') split = i;
    }
    real = split == 0 ? "0" : text.substr(0, split);
    imaginary = text.substr(split + (text.substr(split).starts_with('+') ? 1 : 0));
  }
  const Parsed first = ParseReal(real, part, element);
  return first != Parsed::kOk ? first : ParseReal(imaginary, part, element + ElementSize(part));
}

}  // namespace

double LoadFloat(DType dtype, const std::byte* element) {
  return WithNumber(dtype, [&]<typename Number>(Number) {
    return static_cast<double>(Number::Widen(ReadNumber<typename Number::Bits>(element, 0)));
  });
}

void AppendFloat(double value, std::string& text) { AppendShortest(value, text); }

void AppendElement(DType dtype, const std::byte* element, std::string& text) {
  const Index size = ElementSize(dtype);
  switch (KindOf(dtype)) {
    case DTypeKind::kBool:
      text += *element == std::byte{0} ? '0' : '1';
      break;
    case DTypeKind::kUnsigned:
      AppendChars(text, Load<std::uint64_t>(element, size));
      break;
    case DTypeKind::kSigned: {
      const Index unused = 64 - 8 * size;
      AppendChars(text, Load<std::int64_t>(element, size) << unused >> unused);
      break;
    }
    case DTypeKind::kFloat:
      if (dtype == DType::kFloat64) {
        AppendShortest(Load<double>(element), text);
      } else {
        AppendShortest(static_cast<float>(LoadFloat(dtype, element)), text);
      }
      break;
    case DTypeKind::kComplex:
      AppendElement(PartType(dtype), element, text);
      if (!std::signbit(LoadFloat(PartType(dtype), element + size / 2))) text += '+';
      AppendElement(PartType(dtype), element + size / 2, text);
      text += 'j';
      break;
  }
}

Parsed ParseElement(std::string_view text, DType dtype, std::byte* element) {
  if (IsFloat(dtype)) return ParseReal(text, dtype, element);
  if (IsComplex(dtype)) return ParseComplex(text, PartType(dtype), element);
  return ParseInteger(text, dtype, element);
}

bool IsNumberText(std::string_view text) {
  double value = 0;
  return ParseFloat(text, value) != Parsed::kNotANumber;
}

}  // namespace reaxis
