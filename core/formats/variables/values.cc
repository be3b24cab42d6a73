#include "core/formats/variables/values.h"

#include <charconv>
#include <cmath>
#include <cstdlib>

#include "core/base/status.h"
#include "core/formats/json/events.h"
#include "core/tensor/shape.h"

namespace reaxis {
namespace {

AttributeValues::Kind KindOfItem(const JsonEvent& event) {
  if (event.kind == JsonEvent::kString) return AttributeValues::kTexts;
  if (event.kind == JsonEvent::kNumber) {
    const bool whole = event.text.find_first_not_of("-0123456789") == event.text.npos;
    return whole ? AttributeValues::kIntegers : AttributeValues::kReals;
  }
  const bool is_bool = event.kind == JsonEvent::kWord && event.text != "null";
  return is_bool ? AttributeValues::kBools : AttributeValues::kOther;
}

bool IsNumeric(AttributeValues::Kind kind) {
  return kind == AttributeValues::kIntegers || kind == AttributeValues::kReals;
}

}  // namespace

AttributeValues ValuesOf(const Attribute& attribute) {
  AttributeValues values;
  Shape counts;  // Of the items so far in each open array.
  const auto handle = [&](const JsonEvent& event) {
    bool fits = true;
    if (event.kind == JsonEvent::kEnd) {
      Index& extent = values.shape[event.depth];
      if (extent < 0) extent = counts.back();
      fits = extent == counts.back();
      counts.pop_back();
      return fits ? absl::OkStatus() : Invalid("ragged");
    }
    if (!counts.empty()) ++counts.back();
    if (event.kind == JsonEvent::kArray) {
      counts.push_back(0);
      if (counts.size() > values.shape.size()) {
        fits = values.items.empty() && event.depth < kMaxRank;
        values.shape.push_back(-1);
      }
      return fits ? absl::OkStatus() : Invalid("ragged");
    }
    const AttributeValues::Kind kind = KindOfItem(event);
    fits = kind != AttributeValues::kOther && event.depth == Rank(values.shape) &&
           (values.items.empty() || kind == values.kind ||
            (IsNumeric(kind) && IsNumeric(values.kind)));
    values.kind = std::max(values.kind, kind);
    values.items.emplace_back(kind != AttributeValues::kBools ? event.text
                              : event.text == "true"          ? "1"
                                                              : "0");
    return fits ? absl::OkStatus() : Invalid("mixed");
  };
  if (!ParseJson(attribute.json, handle).ok()) return {};
  if (values.items.empty()) values.kind = AttributeValues::kReals;
  return values;
}

std::vector<double> NumbersOf(const Attribute& attribute) {
  const AttributeValues values = ValuesOf(attribute);
  std::vector<double> numbers;
  if (!IsNumeric(values.kind)) return numbers;
  for (const std::string& item : values.items) {
    numbers.push_back(std::strtod(item.c_str(), nullptr));
  }
  return numbers;
}

std::string RealJson(double value) {
  if (!std::isfinite(value)) return std::string(NonFiniteWord(value));
  char digits[32];
  const std::string text(digits, std::to_chars(digits, std::end(digits), value).ptr);
  return text.find_first_of(".e") == text.npos ? text + ".0" : text;
}

}  // namespace reaxis
