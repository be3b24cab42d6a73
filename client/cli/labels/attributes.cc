#include "client/cli/labels/attributes.h"

#include <algorithm>

#include "core/formats/variables/packing.h"
#include "core/tensor/dtype.h"

namespace reaxis::cli {
namespace {

// The most that one result of a node can have in common with its first operand.
Kinship::Level LevelThrough(const Graph& graph, const Node& node, std::size_t result) {
  const Primitive& primitive = node.primitive;
  if (std::holds_alternative<Transpose>(primitive) || std::holds_alternative<Reshape>(primitive) ||
      std::holds_alternative<Broadcast>(primitive)) {
    return Kinship::kAllNumbers;
  }
  if (const auto* select = std::get_if<Select>(&primitive)) {
    const bool all = select->count == graph.values[node.operands[0]].shape[select->axis];
    return all ? Kinship::kAllNumbers : Kinship::kNumbers;
  }
  if (std::holds_alternative<Gather>(primitive) || std::holds_alternative<Join>(primitive)) {
    return Kinship::kNumbers;
  }
  const DType dtype = graph.values[node.results[result]].dtype;
  if (const auto* each = std::get_if<Elementwise>(&primitive)) {
    const bool casts = each->op == ElementOp::kConvert || each->op == ElementOp::kConvertToNearest;
    if (!casts || dtype == DType::kBool) return Kinship::kNothing;
    const bool keeps = IsFloat(dtype) || Holds(dtype, graph.values[node.operands[0]].dtype);
    return keeps ? Kinship::kValues : Kinship::kUnits;
  }
  if (std::holds_alternative<Resample>(primitive)) return Kinship::kUnits;
  if (const auto* order = std::get_if<Order>(&primitive)) {
    const auto* sorting = std::get_if<Sorting>(&order->ordering);
    if (sorting == nullptr) return Kinship::kUnits;
    return sorting->gives_values && result == 0 ? Kinship::kNumbers : Kinship::kNothing;
  }
  const auto* by_labels = std::get_if<FoldByLabels>(&primitive);
  const Fold* fold = by_labels != nullptr ? &by_labels->fold : std::get_if<Fold>(&primitive);
  if (fold == nullptr) return Kinship::kNothing;
  const FoldOp op = fold->results[result].op;
  const bool keeps_units =
      op == FoldOp(ReduceOp::kMean) || op == FoldOp(ReduceOp::kMin) || op == FoldOp(ReduceOp::kMax);
  return keeps_units ? Kinship::kUnits : Kinship::kNothing;
}

Kinship::Level LevelNeededBy(std::string_view name) {
  if (name == "coordinates" || name == "grid_mapping") return Kinship::kNothing;
  if (name == "units" || name == "calendar" || name == "long_name" || name == "standard_name") {
    return Kinship::kUnits;
  }
  if (IsPackingAttribute(name)) return Kinship::kNumbers;
  return name == "actual_range" ? Kinship::kAllNumbers : Kinship::kValues;
}

bool Shares(const Member* member, const Attribute& attribute) {
  if (member == nullptr || member->variable == nullptr) return false;
  const Attribute* twin = FindAttribute(member->variable->attributes, attribute.name);
  return twin != nullptr && twin->json == attribute.json;
}

}  // namespace

std::vector<Kinship> KinshipsOf(const Graph& graph) {
  // The inputs are the values that no node makes.
  std::vector<Kinship> of_value(graph.values.size(), {Kinship::kAllNumbers, true});
  std::vector<bool> has_first(graph.values.size());
  of_value[0].joins_others = false;
  has_first[0] = true;
  for (const Node& node : graph.nodes) {
    // A constant, such as a border, spoils nothing.
    Kinship kinship = {Kinship::kAllNumbers};
    bool first = false;
    const bool joins = std::holds_alternative<Join>(node.primitive);
    for (std::size_t i = 0; i < node.operands.size() && (i == 0 || joins); ++i) {
      kinship.level = std::min(kinship.level, of_value[node.operands[i]].level);
      kinship.joins_others |= of_value[node.operands[i]].joins_others;
      first |= has_first[node.operands[i]];
    }
    for (std::size_t i = 0; i < node.results.size(); ++i) {
      Kinship& result = of_value[node.results[i]] = kinship;
      if (!node.operands.empty()) {
        result.level = std::min(kinship.level, LevelThrough(graph, node, i));
      }
      has_first[node.results[i]] = first;
    }
  }
  std::vector<Kinship> kinships;
  kinships.reserve(graph.outputs.size());
  for (const ValueId id : graph.outputs) {
    kinships.push_back(has_first[id] ? of_value[id] : Kinship());
  }
  return kinships;
}

Attributes TrueAttributes(const Member& member, bool unpacked, const Kinship& kinship,
                          std::span<const Member* const> others) {
  if (member.variable == nullptr) return {};
  const Attributes& all = member.variable->attributes;
  const bool was_scaled = unpacked && (FindAttribute(all, "scale_factor") != nullptr ||
                                       FindAttribute(all, "add_offset") != nullptr);
  Attributes kept;
  bool lost_packing = false;
  for (const Attribute& attribute : all) {
    const bool packs = IsPackingAttribute(attribute.name);
    // The valid range of a packed variable is one of stored numbers.
    if ((unpacked && packs) || (was_scaled && attribute.name.starts_with("valid_"))) continue;
    const auto shares = [&](const Member* other) { return Shares(other, attribute); };
    if (kinship.level >= LevelNeededBy(attribute.name) &&
        (!kinship.joins_others || std::ranges::all_of(others, shares))) {
      kept.push_back(attribute);
    } else {
      lost_packing |= packs && attribute.json != "NaN";
    }
  }
  if (lost_packing) {
    // The rest describes values, and stored numbers no longer lead to those.
    std::erase_if(
        kept, [](const Attribute& each) { return LevelNeededBy(each.name) > Kinship::kNothing; });
  }
  return kept;
}

}  // namespace reaxis::cli
