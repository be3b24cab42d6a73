// A small JSON document, whole in memory.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "core/formats/json/events.h"

namespace reaxis {

struct JsonValue {
  // While it is parsed, a document may take this many times its length.
  static constexpr Index kBytesForEachByte = 128;

  static absl::StatusOr<JsonValue> Parse(std::string_view text);

  // The last value of that key in an object. Anything missing is null.
  const JsonValue& operator[](std::string_view name) const;

  bool is_null() const { return kind == JsonEvent::kWord && text == "null"; }
  bool Is(std::string_view string) const { return kind == JsonEvent::kString && text == string; }

  // With no spaces, and numbers as they were written.
  std::string ToJson() const;

  JsonEvent::Kind kind = JsonEvent::kWord;
  std::string key;  // In the object that holds it.
  std::string text = "null";
  std::vector<JsonValue> items;
};

}  // namespace reaxis
