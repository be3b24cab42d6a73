// JavaScript's values, as far as the binding reads and makes them.
#pragma once

#include <node_api.h>

#include <cstddef>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "reaxis/tensor.h"

namespace reaxis::node {

// Valid until the call from Node returns. The package has checked every type, so a value of another
// one simply reads as empty.
class Value {
 public:
  using Field = std::pair<const char*, Value>;

  Value(napi_env env, napi_value handle) : env_(env), handle_(handle) {}

  static Value Number(napi_env env, Index number);
  static Value Text(napi_env env, std::string_view text);
  static Value Array(napi_env env, std::span<const Value> items);
  static Value Object(napi_env env, std::initializer_list<Field> fields);
  // Its `code` is the name of the status.
  static Value Error(napi_env env, const absl::Status& status);

  napi_env env() const { return env_; }
  napi_value handle() const { return handle_; }

  Value operator[](const char* field) const;
  void Set(const char* field, Value value) const;

  bool is_undefined() const;
  bool flag() const;
  double number() const;
  std::string text() const;
  std::vector<Value> items() const;
  // Of a DataView. They stay where they are for as long as it lives.
  std::span<std::byte> bytes() const;

 private:
  napi_env env_;
  napi_value handle_;
};

}  // namespace reaxis::node
