#include "core/formats/zarr/fill.h"

#include <array>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <optional>

#include "core/base/status.h"
#include "core/formats/text/element.h"
#include "core/tensor/dtype.h"

namespace reaxis {
namespace {

std::optional<std::string> ParseRealFill(const JsonValue& value, DType dtype) {
  std::string_view text = value.text;
  if (value.kind == JsonEvent::kWord) text = text == "true" ? "1" : "0";
  const std::size_t size = ElementSize(dtype);
  std::uint64_t bits = 0;
  if (value.kind == JsonEvent::kString && text.starts_with("0x")) {
    const char* end = text.data() + text.size();
    if (text.size() != 2 + 2 * size || std::from_chars(text.data() + 2, end, bits, 16).ptr != end) {
      return std::nullopt;
    }
  } else if (ParseElement(text, dtype, reinterpret_cast<std::byte*>(&bits)) != Parsed::kOk) {
    return std::nullopt;
  }
  return std::string(reinterpret_cast<const char*>(&bits), size);
}

}  // namespace

absl::StatusOr<std::string> ParseFill(const JsonValue& value, DType dtype) {
  const bool is_pair =
      IsComplex(dtype) && value.kind == JsonEvent::kArray && value.items.size() == 2;
  const DType part = PartType(dtype);
  const auto real = ParseRealFill(is_pair ? value.items[0] : value, part);
  const auto rest = is_pair ? ParseRealFill(value.items[1], part)
                            : std::string(ElementSize(dtype) - ElementSize(part), '\0');
  if (real && rest) return *real + *rest;
  return Invalid("its fill_value is ", Printable(value.ToJson()), ", which is no ", dtype);
}

std::string PlainJson(std::string_view element, DType dtype) {
  alignas(double) std::array<std::byte, sizeof(double)> aligned = {};
  std::memcpy(aligned.data(), element.data(), ElementSize(dtype));
  std::string text;
  if (!IsFloat(dtype)) {
    AppendElement(dtype, aligned.data(), text);
    return text;
  }
  const double value = LoadFloat(dtype, aligned.data());
  if (!std::isfinite(value)) return std::string(NonFiniteWord(value));
  AppendFloat(value, text);
  return text;
}

std::string FillJson(std::string_view element, DType dtype) {
  if (dtype == DType::kBool) return element[0] != 0 ? "true" : "false";
  if (IsComplex(dtype)) {
    return Cat("[", FillJson(element, PartType(dtype)), ",",
               FillJson(element.substr(element.size() / 2), PartType(dtype)), "]");
  }
  const std::string plain = PlainJson(element, dtype);
  return plain == "NaN" || plain.ends_with("Infinity") ? QuoteJson(plain) : plain;
}

}  // namespace reaxis
