#include "client/cli/show/numerals.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "absl/strings/str_format.h"
#include "core/base/text.h"
#include "core/formats/text/element.h"
#include "core/tensor/dtype.h"

namespace reaxis::cli {
namespace {

constexpr int kMostDecimals = 8;

// NumPy lacks the other narrow floats, and their fewest digits would mislead: 448 as 450.
DType ShownAs(DType dtype) {
  return dtype == DType::kFloat16 || dtype == DType::kFloat64 ? dtype : DType::kFloat32;
}

// The number of fewest digits that reads back as `value`.
double Shortest(double value, DType dtype) {
  if (dtype == DType::kFloat64 || !std::isfinite(value)) return value;
  for (int decimals = 0; decimals < kMostDecimals + 1; ++decimals) {
    const std::string text = absl::StrFormat("%.*e", decimals, value);
    std::array<std::byte, kLargestElement> element = {};
    if (ParseElement(text, dtype, element.data()) == Parsed::kOk &&
        LoadFloat(dtype, element.data()) == value) {
      std::from_chars(text.data(), text.data() + text.size(), value);
      break;
    }
  }
  return value;
}

// NumPy writes an exponent for numbers of this size and above.
double Cutoff(DType dtype, double of_float64) {
  return dtype == DType::kFloat16 ? 1e3 : dtype == DType::kFloat32 ? 1e6 : of_float64;
}

// "-1.50e+07" is {"-1", "5", "+07"}.
struct Digits {
  std::string whole;
  std::string fraction;
  std::string exponent;
};

Digits Split(const std::string& text) {
  const std::size_t e = std::min(text.find('e'), text.size());
  const std::size_t point = std::min(text.find('.'), e);
  std::string fraction = point < e ? text.substr(point + 1, e - point - 1) : "";
  fraction.erase(fraction.find_last_not_of('0') + 1);
  return {text.substr(0, point), fraction, e < text.size() ? text.substr(e + 1) : ""};
}

std::string Chars(double value, std::chars_format format) {
  std::array<char, 64> buffer;
  return {buffer.data(), std::to_chars(buffer.begin(), buffer.end(), value, format).ptr};
}

Digits DigitsOf(double value, DType dtype, bool scientific) {
  Digits digits = Split(Chars(Shortest(value, dtype), scientific ? std::chars_format::scientific
                                                                 : std::chars_format::fixed));
  if (std::ssize(digits.fraction) <= kMostDecimals) return digits;
  return Split(scientific ? absl::StrFormat("%.*e", kMostDecimals, value)
                          : absl::StrFormat("%.*f", kMostDecimals, value));
}

bool NeedsExponent(std::span<const double> values, DType dtype) {
  double smallest = INFINITY;
  double largest = 0;
  for (const double value : values) {
    if (value == 0 || !std::isfinite(value)) continue;
    smallest = std::min(smallest, std::abs(value));
    largest = std::max(largest, std::abs(value));
  }
  return largest >= Cutoff(dtype, 1e8) || Shortest(smallest, dtype) < 1e-4 ||
         largest / smallest > 1e3;
}

void AlignRight(std::vector<std::string>& numerals, std::size_t width) {
  for (const std::string& numeral : numerals) width = std::max(width, numeral.size());
  for (std::string& numeral : numerals) numeral.insert(0, width - numeral.size(), ' ');
}

std::vector<std::string> FloatNumerals(std::span<const double> values, DType dtype, bool plus) {
  const bool scientific = NeedsExponent(values, dtype);
  std::vector<Digits> all;
  std::size_t decimals = 0;
  std::size_t exponent_width = 0;
  for (const double value : values) {
    all.push_back(std::isfinite(value) ? DigitsOf(value, dtype, scientific) : Digits());
    decimals = std::max(decimals, all.back().fraction.size());
    exponent_width = std::max(exponent_width, all.back().exponent.size());
  }
  std::vector<std::string> numerals;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const double value = values[i];
    std::string& text = numerals.emplace_back(std::isnan(value) ? "nan"
                                              : value < 0       ? "-inf"
                                                                : "inf");
    if (std::isfinite(value)) {
      Digits digits = all[i];
      if (scientific && digits.fraction.size() < decimals) {
        digits = Split(absl::StrFormat("%.*e", static_cast<int>(decimals), value));
      }
      digits.fraction.resize(decimals, scientific ? '0' : ' ');
      text = Cat(digits.whole, ".", digits.fraction);
      if (scientific) {
        digits.exponent.insert(
            1, std::max(exponent_width, digits.exponent.size()) - digits.exponent.size(), '0');
        text += Cat("e", digits.exponent);
      }
    }
    if (plus && text[0] != '-') text.insert(0, "+");
  }
  AlignRight(numerals, 0);
  return numerals;
}

std::string FloatScalar(DType stored, const std::byte* element) {
  const DType dtype = ShownAs(stored);
  const double value = Shortest(LoadFloat(stored, element), dtype);
  if (std::isnan(value)) return "nan";
  if (std::abs(value) >= Cutoff(dtype, 1e16)) return Chars(value, std::chars_format::scientific);
  std::string text;
  AppendFloat(value, text);
  return text;
}

}  // namespace

std::string ScalarNumeral(DType dtype, const std::byte* element) {
  if (dtype == DType::kBool) return *element == std::byte{0} ? "False" : "True";
  if (IsFloat(dtype)) return FloatScalar(dtype, element);
  if (IsInteger(dtype)) {
    std::string text;
    AppendElement(dtype, element, text);
    return text;
  }
  const auto part = [&](Index which) {
    const std::string text = FloatScalar(PartType(dtype), element + which * ElementSize(dtype) / 2);
    return text.ends_with(".0") ? text.substr(0, text.size() - 2) : text;
  };
  if (part(0) == "0") return part(1) + "j";
  return Cat("(", part(0), part(1)[0] == '-' ? "" : "+", part(1), "j)");
}

std::vector<std::string> AlignedNumerals(DType dtype, std::span<const std::byte> elements) {
  const std::size_t size = ElementSize(dtype);
  std::vector<std::string> numerals;
  if (!IsFloat(dtype) && !IsComplex(dtype)) {
    for (std::size_t at = 0; at < elements.size(); at += size) {
      numerals.push_back(ScalarNumeral(dtype, &elements[at]));
    }
    AlignRight(numerals, dtype == DType::kBool ? std::string_view("False").size() : 0);
    return numerals;
  }
  const auto parts_from = [&](std::size_t start) {
    std::vector<double> values;
    for (std::size_t at = start; at < elements.size(); at += size) {
      values.push_back(LoadFloat(PartType(dtype), &elements[at]));
    }
    return FloatNumerals(values, ShownAs(PartType(dtype)), /*plus=*/start > 0);
  };
  numerals = parts_from(0);
  if (!IsComplex(dtype)) return numerals;
  std::vector<std::string> imaginary = parts_from(size / 2);
  for (std::size_t i = 0; i < numerals.size(); ++i) {
    numerals[i] += imaginary[i].insert(imaginary[i].find_last_not_of(' ') + 1, "j");
  }
  return numerals;
}

}  // namespace reaxis::cli
