#include "core/formats/json/fields.h"

#include <utility>

#include "core/base/status.h"
#include "core/formats/text/element.h"

namespace reaxis {
namespace {

// A node has an entry in its parent's map too, and a tensor has a reader while the file is read.
constexpr Index kNodeBytes = sizeof(JsonField) + 96;
constexpr Index kReaderBytes = 512;

bool DescribesTensor(std::string_view key) {
  return key == "dtype" || key == "datatype" || key == "shape" || key == "name";
}

const JsonField* IfString(const JsonField* field) {
  return field != nullptr && field->has_text && !field->is_array ? field : nullptr;
}

}  // namespace

JsonField* JsonField::Value(std::string_view child_key) const {
  const auto found = children.find(child_key);
  return found != children.end() && found->second->values > 0 ? found->second : nullptr;
}

const JsonField* JsonField::Name() const { return IfString(Value("name")); }

const JsonField* JsonField::DTypeField() const {
  const JsonField* dtype = IfString(Value("dtype"));
  return dtype != nullptr ? dtype : IfString(Value("datatype"));
}

const JsonField* JsonField::ShapeField() const {
  const JsonField* shape = Value("shape");
  return shape != nullptr && shape->is_array ? shape : nullptr;
}

absl::Status JsonFields::Survey(TextStream& text) {
  REAXIS_RETURN_IF_ERROR(Visit(text, [&](JsonField& field, const JsonEvent& event) {
    Observe(field, event);
    return absl::OkStatus();
  }));
  surveying_ = false;
  return budget_.Check();
}

absl::Status JsonFields::Visit(TextStream& text, Visitor visit) {
  return ParseJsonLines(text, [&](const JsonEvent& event) { return Handle(event, visit); });
}

absl::Status JsonFields::Handle(const JsonEvent& event, Visitor visit) {
  if (JsonField* const array = std::exchange(waiting_, nullptr)) {
    if (event.kind == JsonEvent::kObject) {
      open_.push_back({array, /*is_array=*/true});
    } else {
      value_ = array;
      value_depth_ = waiting_event_.depth;
      REAXIS_RETURN_IF_ERROR(HandleInValue(waiting_event_, visit));
    }
  }
  if (value_depth_ >= 0) return HandleInValue(event, visit);
  if (event.kind == JsonEvent::kEnd) {
    Close();
    return absl::OkStatus();
  }
  REAXIS_ASSIGN_OR_RETURN(JsonField* const field, Enter(event));
  if (field != nullptr && event.kind == JsonEvent::kObject) {
    open_.push_back({field, /*is_array=*/false});
  } else if (field != nullptr && event.kind == JsonEvent::kArray) {
    waiting_ = field;
    waiting_event_ = {event.kind, event.depth, "", "[", event.line, event.column};
  } else {
    value_ = field;
    value_depth_ = event.depth;
    return HandleInValue(event, visit);
  }
  return absl::OkStatus();
}

absl::Status JsonFields::HandleInValue(const JsonEvent& event, Visitor visit) {
  absl::Status status;
  if (value_ != nullptr) {
    status = visit(*value_, event);
  } else if (surveying_ && event.depth > value_depth_ && !event.key.empty()) {
    Charge(event.key, std::ssize(event.key));
  }
  const bool opens = event.kind == JsonEvent::kObject || event.kind == JsonEvent::kArray;
  if (event.depth == value_depth_ && !opens) value_depth_ = -1;
  return status;
}

// Gives null for a field that the budget has no room for.
absl::StatusOr<JsonField*> JsonFields::Enter(const JsonEvent& event) {
  JsonField* field = &fields_[0];
  if (!open_.empty() && open_.back().is_array) {
    JsonField& array = *open_.back().field;
    const Index position = open_.back().length++;
    const Index item = array.lists_tensors ? position : 0;
    if (item >= std::ssize(array.items)) {
      field = Add(array, "");
      if (field == nullptr) return field;
      field->is_item = true;
      array.items.push_back(field);
    } else {
      field = array.items[item];
    }
  } else if (!open_.empty()) {
    JsonField& object = *open_.back().field;
    const auto found = object.children.find(event.key);
    field = found != object.children.end() ? found->second : Add(object, event.key);
    if (field == nullptr || !surveying_) return field;
    if (found == object.children.end()) object.children.emplace(field->key, field);
    if (field->last_owner == object.count) return Invalid("duplicate name ", Quoted(event.key));
    if (field->first_gap == 0 && field->last_owner + 1 < object.count) {
      field->first_gap = field->last_owner + 1;
    }
    field->last_owner = object.count;
  }
  if (surveying_) ++field->count;
  return field;
}

JsonField* JsonFields::Add(JsonField& parent, std::string_view key) {
  if (!surveying_) return nullptr;  // The file has changed, which its store will report.
  const Index path_bytes = parent.path_bytes + 1 + std::ssize(key);
  Charge(key, path_bytes);
  if (budget_.exceeded()) return nullptr;
  return &fields_.emplace_back(
      JsonField{.key = std::string(key), .parent = &parent, .path_bytes = path_bytes});
}

void JsonFields::Charge(std::string_view key, Index path_bytes) {
  budget_.Add(kNodeBytes + std::ssize(key));
  if (key == "data" || DescribesTensor(key)) return;  // Their object has been counted as a tensor.
  budget_.Add(kReaderBytes);
  budget_.AddTensors(1, path_bytes);
  budget_.Borrow(kJsonCopiesOfName * path_bytes);
}

void JsonFields::Close() {
  const auto [field, is_array, length] = open_.back();
  open_.pop_back();
  if (!surveying_) return;
  if (is_array) {
    field->varies |= field->length >= 0 && field->length != length;
    if (field->length < 0) field->length = length;
  } else if (field->is_item && field->count == 1 && field == field->parent->items[0]) {
    field->parent->lists_tensors =
        field->Name() != nullptr && field->DTypeField() != nullptr &&
        (field->ShapeField() != nullptr || field->Value("data") != nullptr);
  }
}

void JsonFields::Observe(JsonField& field, const JsonEvent& event) {
  const bool outermost = event.depth == value_depth_;
  if (outermost && event.kind != JsonEvent::kEnd) {
    ++field.values;
    field.is_array |= event.kind == JsonEvent::kArray;
    value_text_.clear();
  }
  if (event.kind == JsonEvent::kString) {
    // NaN and the infinities are written as strings. A lone "42" is more likely a label.
    (!outermost && IsNumberText(event.text) ? field.has_number : field.has_text) = true;
  } else if (event.kind == JsonEvent::kNumber || event.kind == JsonEvent::kWord) {
    field.has_number |= event.text != "null";
  } else if (event.kind == JsonEvent::kObject) {
    field.has_text = true;
  }
  const bool is_leaf = event.kind >= JsonEvent::kString;
  field.leaves += is_leaf ? 1 : 0;

  if (!DescribesTensor(field.key)) return;
  constexpr std::size_t kLongestKept = 1024;
  if ((is_leaf || !outermost) && value_text_.size() < kLongestKept) {
    value_text_ += Cat(value_text_.empty() ? "" : ",", event.text.substr(0, kLongestKept));
  }
  if (!outermost || event.kind == JsonEvent::kArray) return;
  if (field.values == 1) {
    field.text = value_text_;
    budget_.Add(2 * std::ssize(field.text));
  }
  field.varies |= field.text != value_text_;
}

}  // namespace reaxis
