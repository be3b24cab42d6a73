#include "core/formats/json/tree.h"

#include <algorithm>
#include <utility>

#include "core/base/status.h"
#include "core/formats/text/element.h"

namespace reaxis {

absl::StatusOr<JsonValue> JsonValue::Parse(std::string_view text) {
  std::vector<JsonValue> open(1);  // The first holds the document.
  REAXIS_RETURN_IF_ERROR(ParseJson(text, [&](const JsonEvent& event) {
    // The parser passes on any word that starts as NaN or Infinity does, such as None.
    if (event.kind == JsonEvent::kNumber && !IsNumberText(event.text)) {
      return Invalid(Quoted(event.text), " is not a number");
    }
    if (event.kind != JsonEvent::kEnd) {
      open.push_back({event.kind, std::string(event.key), std::string(event.text)});
    }
    if (event.kind != JsonEvent::kObject && event.kind != JsonEvent::kArray) {
      open[open.size() - 2].items.push_back(std::move(open.back()));
      open.pop_back();
    }
    return absl::OkStatus();
  }));
  return std::move(open[0].items.at(0));
}

const JsonValue& JsonValue::operator[](std::string_view name) const {
  static const auto* const null = new JsonValue;
  const auto found = std::ranges::find(items.rbegin(), items.rend(), name, &JsonValue::key);
  return kind == JsonEvent::kObject && found != items.rend() ? *found : *null;
}

std::string JsonValue::ToJson() const {
  if (kind == JsonEvent::kString) return QuoteJson(text);
  if (kind == JsonEvent::kArray) return Cat("[", Joined(items, ",", &JsonValue::ToJson), "]");
  if (kind != JsonEvent::kObject) return text;
  const auto field = [](const JsonValue& item) {
    return Cat(QuoteJson(item.key), ":", item.ToJson());
  };
  return Cat("{", Joined(items, ",", field), "}");
}

}  // namespace reaxis
