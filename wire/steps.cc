#include "wire/steps.h"

#include <optional>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "core/base/status.h"
#include "core/ops/chain_text.h"
#include "wire/types.h"

namespace reaxis::wire {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;
using Type = Parameter::Type;

std::optional<Index> If(bool present, Index value) {
  return present ? std::optional(value) : std::nullopt;
}

absl::StatusOr<SliceItem> ItemOf(const v1::Slice::Item& item, int position) {
  const v1::Slice::Range& range = item.range();
  switch (item.kind_case()) {
    case v1::Slice::Item::kIndex:
      return SliceItem(item.index());
    case v1::Slice::Item::kRange:
      return SliceRange{If(range.has_start(), range.start()), If(range.has_stop(), range.stop()),
                        If(range.has_step(), range.step())};
    case v1::Slice::Item::kEllipsis:
      return SliceMark::kEllipsis;
    case v1::Slice::Item::kNewAxis:
      return SliceMark::kNewAxis;
    case v1::Slice::Item::KIND_NOT_SET:
      break;
  }
  return Invalid("item ", position, " is empty; set one of index, range, ellipsis and new_axis");
}

// Reads one field of a step's message as the argument for a parameter.
class FieldReader {
 public:
  FieldReader(const Message& message, const FieldDescriptor& field, const Parameter& parameter)
      : message_(message),
        fields_(*message.GetReflection()),
        field_(&field),
        parameter_(parameter) {}

  // A number that is not marked optional cannot be told from one that was left out, so it is 0.
  bool IsGiven() const {
    if (field_->is_repeated()) return count() > 0;
    const auto type = field_->cpp_type();
    const bool is_number =
        type == FieldDescriptor::CPPTYPE_INT64 || type == FieldDescriptor::CPPTYPE_DOUBLE;
    return fields_.HasField(message_, field_) || (is_number && !field_->has_presence());
  }

  absl::StatusOr<Argument> Read() const { return field_->is_repeated() ? ReadList() : ReadOne(); }

 private:
  int count() const { return fields_.FieldSize(message_, field_); }

  template <typename Item>
  const Item& MessageAt(int i) const {
    return static_cast<const Item&>(fields_.GetRepeatedMessage(message_, field_, i));
  }

  template <typename List>
  absl::StatusOr<Argument> Collect(
      absl::FunctionRef<absl::StatusOr<typename List::value_type>(int)> item) const {
    List list;
    for (int i = 0; i < count(); ++i) {
      REAXIS_ASSIGN_OR_RETURN(list.emplace_back(), item(i));
    }
    return Argument(std::move(list));
  }

  // REDUCE_OP_SUM is the word "sum", for the enum's first value is REDUCE_OP_UNSPECIFIED.
  absl::StatusOr<std::string> Word(int number) const {
    const google::protobuf::EnumDescriptor& values = *field_->enum_type();
    const auto* value = values.FindValueByNumber(number);
    if (value == nullptr || number == 0) return UnknownValue(parameter_.name, number, values);
    const std::size_t prefix = values.value(0)->name().rfind('_') + 1;
    return absl::AsciiStrToLower(value->name().substr(prefix));
  }

  absl::StatusOr<Argument> ReadOne() const {
    switch (field_->cpp_type()) {
      case FieldDescriptor::CPPTYPE_BOOL:
        return Argument(fields_.GetBool(message_, field_));
      case FieldDescriptor::CPPTYPE_INT64:
        return Argument(fields_.GetInt64(message_, field_));
      case FieldDescriptor::CPPTYPE_DOUBLE: {
        const double real = fields_.GetDouble(message_, field_);
        return parameter_.type == Type::kNumber ? Argument(Number::Real(real)) : Argument(real);
      }
      case FieldDescriptor::CPPTYPE_ENUM: {
        const int number = fields_.GetEnumValue(message_, field_);
        if (parameter_.type == Type::kDType) return FromProto(static_cast<v1::Dtype>(number));
        return Word(number);
      }
      case FieldDescriptor::CPPTYPE_STRING: {
        const std::string text = fields_.GetString(message_, field_);
        if (parameter_.type == Type::kExpression) return ParseExpression(text);
        return Argument(text);
      }
      default: {
        const auto& axes = static_cast<const v1::Axes&>(fields_.GetMessage(message_, field_));
        return Argument(Indices(axes.values().begin(), axes.values().end()));
      }
    }
  }

  absl::StatusOr<Argument> ReadList() const {
    switch (parameter_.type) {
      case Type::kReals:
      case Type::kRealOrReals:
        return Collect<std::vector<double>>(
            [&](int i) { return fields_.GetRepeatedDouble(message_, field_, i); });
      case Type::kWords:
        return Collect<std::vector<std::string>>(
            [&](int i) { return Word(fields_.GetRepeatedEnumValue(message_, field_, i)); });
      case Type::kTensors:
        return Collect<std::vector<std::string>>(
            [&](int i) { return fields_.GetRepeatedString(message_, field_, i); });
      case Type::kAxisSizes:
        return Collect<std::vector<AxisSize>>([&](int i) {
          return AxisSize{MessageAt<v1::AxisSize>(i).name(), MessageAt<v1::AxisSize>(i).size()};
        });
      case Type::kPadWidths:
        return Collect<std::vector<PadWidth>>([&](int i) {
          const auto& width = MessageAt<v1::Pad::Width>(i);
          return PadWidth{width.before(), width.after()};
        });
      case Type::kSliceItems:
        return Collect<std::vector<SliceItem>>(
            [&](int i) { return ItemOf(MessageAt<v1::Slice::Item>(i), i); });
      default:
        return Collect<Indices>(
            [&](int i) { return fields_.GetRepeatedInt64(message_, field_, i); });
    }
  }

  const Message& message_;
  const google::protobuf::Reflection& fields_;
  const FieldDescriptor* field_;
  const Parameter& parameter_;
};

absl::StatusOr<Argument> ArgumentOf(const Message& message, const Parameter& parameter) {
  const std::vector<const FieldDescriptor*> fields = FieldsOf(*message.GetDescriptor(), parameter);
  const FieldDescriptor* given = nullptr;
  for (const FieldDescriptor* field : fields) {
    if (!FieldReader(message, *field, parameter).IsGiven()) continue;
    if (given != nullptr) {
      return Invalid("give ", given->name(), " or ", field->name(), ", not both");
    }
    given = field;
  }
  if (given != nullptr) return FieldReader(message, *given, parameter).Read();
  if (parameter.passing != Parameter::Passing::kRequired) return Argument();
  if (fields[0]->has_presence()) return Invalid(fields[0]->name(), " is not set");
  return FieldReader(message, *fields[0], parameter).Read();
}

}  // namespace

std::vector<const FieldDescriptor*> FieldsOf(const google::protobuf::Descriptor& message,
                                             const Parameter& parameter) {
  std::vector<const FieldDescriptor*> fields;
  for (const std::string_view name :
       parameter.fields.empty() ? std::span(&parameter.name, 1) : std::span(parameter.fields)) {
    fields.push_back(message.FindFieldByName(std::string(name)));
    REAXIS_CHECK(fields.back() != nullptr);
  }
  return fields;
}

absl::StatusOr<Step> FromProto(const v1::Step& message) {
  const FieldDescriptor* kind = v1::Step::descriptor()->FindFieldByNumber(message.kind_case());
  if (kind == nullptr) {
    return Invalid("the step is empty; set one of its fields, such as permute or reduce");
  }
  Step step(Cat(kind->name()));
  const Message& arguments = v1::Step::GetReflection()->GetMessage(message, kind);
  for (const Parameter& parameter : step.definition().parameters) {
    REAXIS_ASSIGN_OR_RETURN(Argument argument, ArgumentOf(arguments, parameter));
    step.Set(parameter.name, std::move(argument));
  }
  return step;
}

}  // namespace reaxis::wire
