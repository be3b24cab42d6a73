#include "core/formats/zarr/attributes.h"

#include <algorithm>
#include <array>

#include "absl/strings/escaping.h"
#include "core/base/text.h"
#include "core/formats/text/element.h"
#include "core/formats/zarr/fill.h"
#include "core/tensor/dtype.h"

namespace reaxis {
namespace {

constexpr std::string_view kFillName = "_FillValue";
constexpr std::string_view kAxesName = "_ARRAY_DIMENSIONS";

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
    plain = PlainJson(bytes, DType::kFloat64);
  }
  if (array.version == 2 && has_names && array.states_fill &&
      (IsFloat(dtype) || IsInteger(dtype))) {
    plain = PlainJson(array.fill, dtype);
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
  }
  if (array.version == 2) {
    // xarray takes any fill value of this version for a gap.
    if (has_gaps) attributes.erase(fill);
    array.states_fill = has_gaps;
    attributes.push_back({std::string(kAxesName), AxisNamesJson(labels.axis_names)});
  } else if (has_gaps && IsFloat(dtype)) {
    const double value = LoadFloat(dtype, element.data());
    fill->json =
        QuoteJson(absl::Base64Escape({reinterpret_cast<const char*>(&value), sizeof(value)}));
  } else if (has_gaps) {
    fill->json = PlainJson(array.fill, dtype);
  }
  return attributes;
}

}  // namespace reaxis
