// The functions of the package reaxis-core, as src/core.ts describes them.

#include <algorithm>
#include <array>
#include <limits>
#include <memory>
#include <utility>

#include "client/node/core/call.h"
#include "client/node/core/value.h"
#include "core/base/status.h"

namespace reaxis::node {
namespace {

using SharedRuntime = std::shared_ptr<embedded::Runtime>;

std::array<Value, 2> Arguments(napi_env env, napi_callback_info info) {
  std::array<napi_value, 2> given = {};
  std::size_t count = given.size();
  napi_get_cb_info(env, info, &count, given.data(), nullptr, nullptr);
  return {Value(env, given[0]), Value(env, given[1])};
}

const SharedRuntime& RuntimeOf(Value value) {
  void* runtime = nullptr;
  napi_get_value_external(value.env(), value.handle(), &runtime);
  return *static_cast<SharedRuntime*>(runtime);
}

absl::StatusOr<Index> BytesOf(Value settings, const char* name) {
  absl::StatusOr<Index> bytes = ParseBytes(settings[name].text());
  return bytes.ok() ? bytes : WithContext(name, bytes.status());
}

absl::StatusOr<SharedRuntime> MakeRuntime(Value settings) {
  EngineOptions options;
  options.threads = std::min<double>(settings["threads"].number(), std::numeric_limits<int>::max());
  REAXIS_ASSIGN_OR_RETURN(options.memory_limit, BytesOf(settings, "memoryLimit"));
  options.spill_dir = settings["spillDir"].text();
  REAXIS_ASSIGN_OR_RETURN(options.spill_limit, BytesOf(settings, "spillLimit"));
  if (const Index pixels = settings["maxPixels"].number(); pixels > 0) options.max_pixels = pixels;
  return embedded::Runtime::Create(options, settings["pipelines"].text());
}

napi_value OnOpen(napi_env env, napi_callback_info info) {
  absl::StatusOr<SharedRuntime> runtime = MakeRuntime(Arguments(env, info)[0]);
  if (!runtime.ok()) {
    napi_throw(env, Value::Error(env, runtime.status()).handle());
    return nullptr;
  }
  const auto drop = [](napi_env, void* held, void*) { delete static_cast<SharedRuntime*>(held); };
  napi_value made = nullptr;
  napi_create_external(env, new SharedRuntime(*std::move(runtime)), drop, nullptr, &made);
  return made;
}

napi_value OnCall(napi_env env, napi_callback_info info) {
  const auto [runtime, request] = Arguments(env, info);
  return StartCall(RuntimeOf(runtime), request).handle();
}

napi_value OnClose(napi_env env, napi_callback_info info) {
  RuntimeOf(Arguments(env, info)[0])->Close();
  return nullptr;
}

}  // namespace
}  // namespace reaxis::node

NAPI_MODULE_INIT() {
  const napi_property_descriptor functions[] = {
      {.utf8name = "open", .method = reaxis::node::OnOpen},
      {.utf8name = "call", .method = reaxis::node::OnCall},
      {.utf8name = "close", .method = reaxis::node::OnClose}};
  napi_define_properties(env, exports, std::size(functions), functions);
  return exports;
}
