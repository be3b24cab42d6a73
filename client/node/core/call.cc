#include "client/node/core/call.h"

#include <algorithm>
#include <atomic>
#include <new>
#include <string>
#include <utility>
#include <vector>

#include "client/embedded/job.h"
#include "core/base/status.h"
#include "core/io/memory.h"

namespace reaxis::node {
namespace {

// A result of this size stays in the pool's memory, since the fresh pages of a new ArrayBuffer
// would cost more than most chains do.
constexpr std::size_t kLeastLentResult = std::size_t{1} << 20;

// A result that JavaScript uses where it lies, until its garbage is collected.
struct Loan {
  SharedBytes data;
  std::shared_ptr<embedded::Runtime> runtime;

  static void End(napi_env, void*, void* hint) {
    const std::unique_ptr<Loan> loan(static_cast<Loan*>(hint));
    loan->runtime->trimmer().NoteUse();
  }
};

Value ToValue(napi_env env, const OutputSpec& output) {
  std::vector<Value> shape;
  for (const Index extent : output.spec.shape) shape.push_back(Value::Number(env, extent));
  return Value::Object(env, {{"name", Value::Text(env, output.name)},
                             {"dtype", Value::Text(env, DTypeName(output.spec.dtype))},
                             {"shape", Value::Array(env, shape)}});
}

class Call final : public embedded::Job {
 public:
  Call(const std::shared_ptr<embedded::Runtime>& runtime, Value request)
      : Job(runtime, request["timeoutSeconds"].number()),
        program_(request["program"].text()),
        is_pipeline_(request["isPipeline"].flag()),
        only_describes_(request["onlyDescribes"].flag()),
        cancelled_(request["cancelled"].bytes().front()),
        results_(runtime->executor().pool()) {
    for (const Value input : request["inputs"].items()) status_.Update(AddInput(input));
    napi_create_reference(request.env(), request.handle(), 1, &request_);
  }

  // The call then owns itself.
  static Value Start(napi_env env, std::unique_ptr<Call> call) {
    napi_value promise = nullptr;
    napi_create_promise(env, &call->outcome_, &promise);
    napi_create_async_work(env, nullptr, Value::Text(env, "reaxis").handle(), OnThread, OnLoop,
                           call.get(), &call->work_);
    napi_queue_async_work(env, call.release()->work_);
    return {env, promise};
  }

 private:
  static void OnThread(napi_env, void* self) {
    Call& call = *static_cast<Call*>(self);
    try {
      if (call.status_.ok()) call.status_ = call.Compute();
    } catch (const std::bad_alloc&) {
      call.status_ = absl::ResourceExhaustedError("out of memory");
    }
  }

  static void OnLoop(napi_env env, napi_status, void* self) {
    const std::unique_ptr<Call> call(static_cast<Call*>(self));
    const absl::StatusOr<Value> reply = call->Reply(env);
    if (reply.ok()) {
      napi_resolve_deferred(env, call->outcome_, reply->handle());
    } else {
      napi_reject_deferred(env, call->outcome_, Value::Error(env, reply.status()).handle());
    }
    napi_delete_reference(env, call->request_);
    napi_delete_async_work(env, call->work_);
  }

  absl::Status AddInput(Value input) {
    TensorSpec spec;
    REAXIS_ASSIGN_OR_RETURN(spec.dtype, ParseDType(input["dtype"].text()));
    for (const Value extent : input["shape"].items()) spec.shape.push_back(extent.number());
    const std::string name = input["name"].text();
    const Value data = input["data"];
    if (data.is_undefined()) {
      AddStandIn(name, spec);
    } else if (input["isImage"].flag()) {
      Add(Input::FromImage(data.bytes(), name));
    } else {
      Add(Input::FromBytes(spec, data.bytes(), name));
    }
    return absl::OkStatus();
  }

  absl::Status Compute() {
    // It may have waited for a thread.
    REAXIS_RETURN_IF_ERROR(Interruption());
    REAXIS_RETURN_IF_ERROR(Parse(program_, is_pipeline_));
    REAXIS_RETURN_IF_ERROR(PlanFor(Access::kMemory));
    return only_describes_ ? absl::OkStatus() : RunInto(results_);
  }

  absl::Status AskCaller() override {
    if (cancelled_.load() == std::byte{0}) return absl::OkStatus();
    return absl::CancelledError("the call was cancelled");
  }

  absl::StatusOr<Value> Reply(napi_env env) const {
    REAXIS_RETURN_IF_ERROR(status_);
    std::vector<Value> each;
    for (const OutputSpec& output : outputs()) each.push_back(ToValue(env, output));
    const Value::Field listed = {"outputs", Value::Array(env, each)};
    if (only_describes_) {
      const Description found = Describe();
      return Value::Object(env, {listed,
                                 {"plan", Value::Text(env, found.plan)},
                                 {"passes", Value::Number(env, found.passes)},
                                 {"bytesMoved", Value::Number(env, found.bytes_moved)},
                                 {"memoryBytes", Value::Number(env, found.memory_bytes)},
                                 {"spillBytes", Value::Number(env, found.spill_bytes)},
                                 {"work", Value::Number(env, found.work)}});
    }
    for (std::size_t i = 0; i < each.size(); ++i) {
      REAXIS_ASSIGN_OR_RETURN(const Value data, ToArrayBuffer(env, results_.tensors()[i].data));
      each[i].Set("data", data);
    }
    return Value::Object(env, {listed});
  }

  absl::StatusOr<Value> ToArrayBuffer(napi_env env, const SharedBytes& data) const {
    const std::size_t size = data.bytes.size();
    napi_value made = nullptr;
    if (size >= kLeastLentResult) {
      napi_create_external_arraybuffer(env, const_cast<std::byte*>(data.bytes.data()), size,
                                       Loan::End, new Loan{data, runtime()}, &made);
    } else if (void* room = nullptr; napi_create_arraybuffer(env, size, &room, &made) == napi_ok) {
      std::ranges::copy(data.bytes, static_cast<std::byte*>(room));
    }
    if (made != nullptr) return Value(env, made);
    napi_get_and_clear_last_exception(env, &made);
    return absl::ResourceExhaustedError(
        Cat("this Node cannot hold a result of ", FormatBytes(size), " in one array"));
  }

  const std::string program_;
  const bool is_pipeline_;
  const bool only_describes_;
  const std::atomic_ref<std::byte> cancelled_;
  MemorySink results_;
  absl::Status status_;
  napi_ref request_ = nullptr;
  napi_deferred outcome_ = nullptr;
  napi_async_work work_ = nullptr;
};

}  // namespace

Value StartCall(const std::shared_ptr<embedded::Runtime>& runtime, Value request) {
  return Call::Start(request.env(), std::make_unique<Call>(runtime, request));
}

}  // namespace reaxis::node
