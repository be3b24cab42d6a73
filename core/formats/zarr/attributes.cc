#include "core/formats/zarr/attributes.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "absl/strings/escaping.h"
#include "core/base/text.h"
#include "core/formats/text/element.h"
#include "core/tensor/dtype.h"

namespace reaxis {
namespace {

constexpr std::string_view kFillName = "_FillValue";
constexpr std::string_view kAxesName = "_ARRAY_DIMENSIONS";

std::string NumberJson(double value) {
  if (std::isnan(value)) return "NaN";
  if (std::isinf(value)) return value > 0 ? "Infinity" : "-Infinity";
  std::string text;
  AppendFloat(value, text);
  return text;
}

// The fill value of a real array, as a plain number.
std::string PlainFill(const ZarrArray& array) {
  const DType dtype = array.layout.spec.dtype;
  alignas(double) std::array<std::byte, kLargestElement> element = {};
  std::memcpy(element.data(), array.fill.data(), array.fill.size());
  if (array.big_endian) std::reverse(element.begin(), element.begin() + ElementSize(dtype));
  if (IsFloat(dtype)) return NumberJson(LoadFloat(dtype, element.data()));
  std::string text;
  AppendElement(dtype, element.data(), text);
  return text;
}

}  // namespace

Attributes AttributesOf(const JsonValue& object) {
  Attributes attributes;
  if (object.kind != JsonEvent::kObject) return attributes;
  for (const JsonValue& item : object.items) attributes.push_back({item.key, item.ToJson()});
  return attributes;
}

std::string AttributesJson(const Attributes& attributes) {
  const auto field = [](const Attribute& each) {
    return Cat(QuoteJson(each.name), ":", each.json);
  };
  return Cat("{", Joined(attributes, ",", field), "}");
}

std::string AxisNamesJson(const std::vector<std::string>& names) {
  return Cat("[", Joined(names, ",", QuoteJson), "]");
}

ResultLabels ReadZarrLabels(const ZarrArray& array, const JsonValue& document,
                            const JsonValue& attributes) {
  ResultLabels labels{.attributes = AttributesOf(attributes)};
  const auto& [dtype, shape] = array.layout.spec;
  const JsonValue& own_names = document["dimension_names"];
  const JsonValue& names = own_names.is_null() ? attributes[kAxesName] : own_names;
  const bool has_names = names.kind == JsonEvent::kArray && names.items.size() == shape.size();
  for (const JsonValue& name : std::span(names.items).first(has_names ? shape.size() : 0)) {
    labels.axis_names.push_back(name.kind == JsonEvent::kString ? name.text : "");
  }
  std::erase_if(labels.attributes, [](const Attribute& each) { return each.name == kAxesName; });

  const JsonValue& fill = attributes[kFillName];
  std::string plain;
  if (std::string bytes; fill.kind == JsonEvent::kString && IsFloat(dtype) &&
                         absl::Base64Unescape(fill.text, &bytes) &&
                         bytes.size() == sizeof(double)) {
    double value = 0;
    std::memcpy(&value, bytes.data(), sizeof(value));
    plain = NumberJson(value);
  }
  if (array.version == 2 && has_names && array.fill_json != "null" &&
      (IsFloat(dtype) || IsInteger(dtype))) {
    plain = PlainFill(array);
  }
  if (plain.empty()) return labels;
  std::erase_if(labels.attributes, [](const Attribute& each) { return each.name == kFillName; });
  labels.attributes.push_back({std::string(kFillName), plain, dtype});
  return labels;
}

Attributes WriteZarrLabels(const ResultLabels& labels, bool for_xarray, ZarrArray& array) {
  Attributes attributes = labels.attributes;
  if (!for_xarray) return attributes;
  const DType dtype = array.layout.spec.dtype;
  const auto fill = std::ranges::find(attributes, kFillName, &Attribute::name);
  alignas(double) std::array<std::byte, kLargestElement> element = {};
  const bool has_gaps = fill != attributes.end() && (IsFloat(dtype) || IsInteger(dtype)) &&
                        ParseElement(fill->json, dtype, element.data()) == Parsed::kOk;
  if (has_gaps) {
    array.fill.assign(reinterpret_cast<const char*>(element.data()), ElementSize(dtype));
    array.fill_json = PlainFill(array);
    if (array.fill_json.find_first_of("NI") != std::string::npos) {
      array.fill_json = QuoteJson(array.fill_json);
    }
  }
  if (array.version == 2) {
    // xarray takes any fill value of this version for a gap.
    if (has_gaps) attributes.erase(fill);
    if (!has_gaps) array.fill_json = "null";
    attributes.push_back({std::string(kAxesName), AxisNamesJson(labels.axis_names)});
  } else if (has_gaps && IsFloat(dtype)) {
    const double value = LoadFloat(dtype, element.data());
    fill->json =
        QuoteJson(absl::Base64Escape({reinterpret_cast<const char*>(&value), sizeof(value)}));
  } else if (has_gaps) {
    fill->json = array.fill_json;
  }
  return attributes;
}

}  // namespace reaxis
