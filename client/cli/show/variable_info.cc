#include "client/cli/show/variable_info.h"

#include <charconv>

#include "core/base/text.h"
#include "core/formats/json/events.h"
#include "core/formats/variables/packing.h"
#include "core/formats/variables/values.h"
#include "core/tensor/dtype.h"

namespace reaxis::cli {
namespace {

// Strict parsers refuse NaN and Infinity, so those go in quotes.
std::string StrictJson(std::string_view json) {
  std::string strict;
  for (bool in_string = false; !json.empty();) {
    std::size_t size = in_string && json[0] == '\\' ? 2 : 1;
    for (const std::string_view word : {"NaN", "Infinity", "-Infinity"}) {
      if (!in_string && json.starts_with(word)) size = word.size();
    }
    const std::string_view piece = json.substr(0, size);
    strict += size > 2 ? Cat("\"", piece, "\"") : std::string(piece);
    in_string ^= piece == "\"";
    json.remove_prefix(piece.size());
  }
  return strict;
}

std::string FieldsOf(const Attributes& attributes) {
  return Joined(attributes, ",", [](const Attribute& each) {
    return Cat(QuoteJson(each.name), ":", StrictJson(each.json));
  });
}

Attributes PackingAttributes(const Member& member) {
  Attributes packing = member.variable->attributes;
  std::erase_if(packing, [](const Attribute& each) {
    return !IsPackingAttribute(each.name) || each.json == "NaN";
  });
  return packing;
}

// A float32 has no more digits than it needs.
std::string ValueText(const Attribute& attribute) {
  const std::vector<double> numbers = NumbersOf(attribute);
  if (attribute.dtype != DType::kFloat32 || numbers.size() != 1) return Printable(attribute.json);
  char digits[32];
  return {digits, std::to_chars(digits, std::end(digits), static_cast<float>(numbers[0])).ptr};
}

DType StoredDType(const Member& member) {
  return (member.packed ? *member.packed : *member.tensor).spec.dtype;
}

}  // namespace

std::string VariableText(const Member& member) {
  if (member.variable == nullptr || !member.tensor.ok()) return "";
  const Variable& variable = *member.variable;
  std::string text;
  if (const auto& names = member.tensor->axis_names; !names.empty()) {
    const auto shown = [](const std::string& name) { return name.empty() ? "?" : Printable(name); };
    text += Cat("  axes [", Joined(names, ",", shown), "]");
  }
  if (!variable.chunks.empty()) text += Cat("  chunks ", variable.chunks);
  if (!variable.shards.empty()) text += Cat("  shards ", variable.shards);
  if (!variable.codec.empty()) text += Cat("  codec ", Printable(variable.codec));
  if (const Attributes packing = PackingAttributes(member); !packing.empty()) {
    const auto shown = [](const Attribute& each) { return Cat(each.name, " ", ValueText(each)); };
    text += Cat("  packed as ", StoredDType(member), " (", Joined(packing, ", ", shown), ")");
  }
  return text;
}

std::string VariableJson(const Member& member) {
  if (member.variable == nullptr || !member.tensor.ok()) return "";
  const Variable& variable = *member.variable;
  std::string json;
  if (const auto& names = member.tensor->axis_names; !names.empty()) {
    const auto shown = [](const std::string& name) {
      return name.empty() ? "null" : QuoteJson(name);
    };
    json += Cat(R"(,"axes":[)", Joined(names, ",", shown), "]");
  }
  if (!variable.chunks.empty()) json += Cat(R"(,"chunks":)", variable.chunks);
  if (!variable.shards.empty()) json += Cat(R"(,"shards":)", variable.shards);
  if (!variable.codec.empty()) json += Cat(R"(,"codec":)", QuoteJson(variable.codec));
  if (const Attributes packing = PackingAttributes(member); !packing.empty()) {
    json += Cat(R"(,"packing":{"dtype":")", StoredDType(member), R"(",)", FieldsOf(packing), "}");
  }
  return Cat(json, R"(,"attributes":{)", FieldsOf(variable.attributes), "}");
}

std::string GroupsJson(std::span<const Group> groups) {
  const auto shown = [](const Group& group) {
    return Cat(R"({"name":)", QuoteJson(group.name), R"(,"attributes":{)",
               FieldsOf(group.attributes), "}}");
  };
  return groups.empty() ? "" : Cat(R"(,"groups":[)", Joined(groups, ",", shown), "]");
}

}  // namespace reaxis::cli
