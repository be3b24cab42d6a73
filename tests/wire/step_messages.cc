#include "tests/wire/step_messages.h"

#include <string>
#include <variant>
#include <vector>

#include "absl/strings/ascii.h"
#include "wire/steps.h"
#include "wire/types.h"

namespace reaxis::wire {
namespace {

using google::protobuf::FieldDescriptor;

void SetItem(const SliceItem& item, v1::Slice::Item& message) {
  if (const auto* index = std::get_if<Index>(&item)) {
    message.set_index(*index);
  } else if (const auto* range = std::get_if<SliceRange>(&item)) {
    v1::Slice::Range& bounds = *message.mutable_range();
    if (range->start) bounds.set_start(*range->start);
    if (range->stop) bounds.set_stop(*range->stop);
    if (range->step) bounds.set_step(*range->step);
  } else if (std::get<SliceMark>(item) == SliceMark::kEllipsis) {
    message.mutable_ellipsis();
  } else {
    message.mutable_new_axis();
  }
}

// Puts an argument in a field. Each function says whether the field can hold that argument.
struct FieldWriter {
  bool operator()(std::monostate) const { return true; }
  bool operator()(bool flag) const { return fields.SetBool(&message, field, flag), true; }
  bool operator()(const Number& number) const { return (*this)(number.real); }
  bool operator()(DType dtype) const {
    return fields.SetEnumValue(&message, field, ToProto(dtype)), true;
  }

  bool operator()(Index integer) const {
    return !field->is_repeated() && field->cpp_type() == FieldDescriptor::CPPTYPE_INT64 &&
           (fields.SetInt64(&message, field, integer), true);
  }

  bool operator()(double real) const {
    return !field->is_repeated() && (fields.SetDouble(&message, field, real), true);
  }

  bool operator()(const std::string& text) const {
    if (field->enum_type() != nullptr) {
      fields.SetEnumValue(&message, field, NumberOf(text));
      return true;
    }
    return field->cpp_type() == FieldDescriptor::CPPTYPE_STRING &&
           (fields.SetString(&message, field, text), true);
  }

  bool operator()(const Term& term) const {
    return parameter.type == Parameter::Type::kExpression && (*this)(ToText(term));
  }

  bool operator()(const Indices& integers) const {
    if (field->is_repeated()) {
      for (const Index each : integers) fields.AddInt64(&message, field, each);
      return true;
    }
    if (field->message_type() == nullptr) return false;
    auto& axes = static_cast<v1::Axes&>(*fields.MutableMessage(&message, field));
    axes.mutable_values()->Add(integers.begin(), integers.end());
    return true;
  }

  template <typename Item>
  bool operator()(const std::vector<Item>& items) const {
    if (!field->is_repeated()) return false;
    for (const Item& item : items) Add(item);
    return true;
  }

  void Add(double real) const { fields.AddDouble(&message, field, real); }
  void Add(const SliceItem& item) const { SetItem(item, New<v1::Slice::Item>()); }

  void Add(const PadWidth& width) const {
    auto& added = New<v1::Pad::Width>();
    added.set_before(width.before);
    added.set_after(width.after);
  }

  void Add(const std::string& text) const {
    if (field->enum_type() == nullptr) return fields.AddString(&message, field, text);
    fields.AddEnumValue(&message, field, NumberOf(text));
  }

  void Add(const AxisSize& size) const {
    auto& added = New<v1::AxisSize>();
    added.set_name(size.name);
    added.set_size(size.size);
  }

  template <typename Item>
  Item& New() const {
    return static_cast<Item&>(*fields.AddMessage(&message, field));
  }

  // A word that the enum lacks is the default, which the unspecified value stands for.
  int NumberOf(const std::string& word) const {
    const std::string unspecified = Cat(field->enum_type()->value(0)->name());
    const auto* value = field->enum_type()->FindValueByName(
        unspecified.substr(0, unspecified.rfind('_') + 1) + absl::AsciiStrToUpper(word));
    return value == nullptr ? 0 : value->number();
  }

  google::protobuf::Message& message;
  const google::protobuf::Reflection& fields;
  const FieldDescriptor* field;
  const Parameter& parameter;
};

}  // namespace

std::optional<v1::Step> ToProto(const Step& step) {
  v1::Step message;
  google::protobuf::Message& arguments = *v1::Step::GetReflection()->MutableMessage(
      &message, v1::Step::descriptor()->FindFieldByName(std::string(step.definition().name)));
  for (const Parameter& parameter : step.definition().parameters) {
    if (!step.Has(parameter.name)) continue;
    const auto holds = [&](const FieldDescriptor* field) {
      return std::visit(FieldWriter{arguments, *arguments.GetReflection(), field, parameter},
                        step[parameter.name]);
    };
    if (std::ranges::none_of(FieldsOf(*arguments.GetDescriptor(), parameter), holds)) {
      return std::nullopt;
    }
  }
  return message;
}

}  // namespace reaxis::wire
