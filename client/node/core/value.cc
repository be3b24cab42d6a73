#include "client/node/core/value.h"

#include <cstdint>

namespace reaxis::node {

Value Value::Number(napi_env env, Index number) {
  napi_value made = nullptr;
  napi_create_int64(env, number, &made);
  return {env, made};
}

Value Value::Text(napi_env env, std::string_view text) {
  napi_value made = nullptr;
  napi_create_string_utf8(env, text.data(), text.size(), &made);
  return {env, made};
}

Value Value::Array(napi_env env, std::span<const Value> items) {
  napi_value made = nullptr;
  napi_create_array(env, &made);
  for (std::uint32_t i = 0; i < items.size(); ++i) napi_set_element(env, made, i, items[i].handle_);
  return {env, made};
}

Value Value::Object(napi_env env, std::initializer_list<Field> fields) {
  Value object(env, nullptr);
  napi_create_object(env, &object.handle_);
  for (const auto& [name, value] : fields) object.Set(name, value);
  return object;
}

Value Value::Error(napi_env env, const absl::Status& status) {
  napi_value made = nullptr;
  napi_create_error(env, Text(env, absl::StatusCodeToString(status.code())).handle_,
                    Text(env, std::string(status.message())).handle_, &made);
  return {env, made};
}

Value Value::operator[](const char* field) const {
  napi_value found = nullptr;
  napi_get_named_property(env_, handle_, field, &found);
  return {env_, found};
}

void Value::Set(const char* field, Value value) const {
  napi_set_named_property(env_, handle_, field, value.handle_);
}

bool Value::is_undefined() const {
  napi_valuetype type = napi_undefined;
  napi_typeof(env_, handle_, &type);
  return type == napi_undefined;
}

bool Value::flag() const {
  bool flag = false;
  napi_get_value_bool(env_, handle_, &flag);
  return flag;
}

double Value::number() const {
  double number = 0;
  napi_get_value_double(env_, handle_, &number);
  return number;
}

std::string Value::text() const {
  std::size_t size = 0;
  napi_get_value_string_utf8(env_, handle_, nullptr, 0, &size);
  std::string text(size, '\0');
  napi_get_value_string_utf8(env_, handle_, text.data(), size + 1, &size);
  return text;
}

std::vector<Value> Value::items() const {
  std::uint32_t count = 0;
  napi_get_array_length(env_, handle_, &count);
  std::vector<Value> items(count, Value(env_, nullptr));
  for (std::uint32_t i = 0; i < count; ++i) napi_get_element(env_, handle_, i, &items[i].handle_);
  return items;
}

std::span<std::byte> Value::bytes() const {
  void* data = nullptr;
  std::size_t size = 0;
  napi_get_dataview_info(env_, handle_, &size, &data, nullptr, nullptr);
  return {static_cast<std::byte*>(data), size};
}

}  // namespace reaxis::node
