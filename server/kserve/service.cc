#include "server/kserve/service.h"

#include <algorithm>
#include <limits>
#include <string>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "core/base/status.h"
#include "core/ops/chain_text.h"
#include "core/ops/names.h"
#include "reaxis/version.h"
#include "server/kserve/messages.h"
#include "wire/fields.h"
#include "wire/request_id.h"

namespace reaxis::server::kserve {
namespace {

using wire::Method;

constexpr const char* kProduct = "reaxis";
constexpr const char* kOnlyVersion = "1";
constexpr const char* kChainParameter = "chain";
constexpr std::string_view kChainModel = PipelineFolder::kReservedName;

// Protobuf parses no larger message.
constexpr ReplyLimit kInferenceLimit = {std::numeric_limits<int>::max(), "TransformStream"};

absl::Status Answer(Job& job, const google::protobuf::MessageLite& reply) {
  return job.caller.Write(wire::Rope(reply.SerializeAsString()), Flush::kWithStatus);
}

// Gives the model's program, which is empty for the one that runs its caller's.
absl::StatusOr<std::string_view> FindModel(const PipelineFolder& folder, std::string_view name,
                                           std::string_view version) {
  const absl::StatusOr<std::string_view> text =
      name == kChainModel ? absl::StatusOr<std::string_view>("") : folder.Find(name);
  if (!text.ok()) return absl::NotFoundError(text.status().message());
  if (version.empty() || version == kOnlyVersion) return *text;
  return absl::NotFoundError(Cat("model ", Quoted(name), " has no version ", Quoted(version),
                                 "; its only version is ", kOnlyVersion));
}

// A program takes many dtypes and shapes, so only the names of its tensors are known.
struct Model {
  std::string name;
  std::string text;
  std::vector<std::string> inputs;  // The first flows.
  std::vector<std::string> optional_inputs;
  std::vector<std::string> outputs;
};

// The three requests that name a model have the same fields.
absl::StatusOr<Model> ReadModel(JobRunner& runner, Job& job) {
  inference::ModelMetadataRequest request;
  REAXIS_RETURN_IF_ERROR(runner.ReadRequest(job, [&](const wire::Rope& message) {
    REAXIS_RETURN_IF_ERROR(wire::StructureCounter().Add(message.size()));
    return wire::Parse(message, request);
  }));
  const std::shared_ptr<const PipelineFolder> folder = runner.pipelines().current();
  REAXIS_ASSIGN_OR_RETURN(const std::string_view text,
                          FindModel(*folder, request.name(), request.version()));
  if (request.name() == kChainModel && runner.config().pipelines_only) {
    return absl::NotFoundError(Cat("--pipelines-only turns off the model ", Quoted(kChainModel)));
  }
  REAXIS_RETURN_IF_ERROR(job.slot.AddRequest(std::ssize(text) * wire::kStructureExpansion, false));
  REAXIS_ASSIGN_OR_RETURN(const Chain chain, ParseChain(text));
  Model model{.name = request.name(), .text = std::string(text), .outputs = OutputNames(chain)};
  for (TensorName& name : InputNames(chain)) {
    auto& names = folder->tensors().contains(name) ? model.optional_inputs : model.inputs;
    names.insert(name == kFirstInputName ? names.begin() : names.end(), std::move(name));
  }
  return model;
}

absl::Status ServeModelReady(JobRunner& runner, Job& job) {
  const absl::Status found = ReadModel(runner, job).status();
  if (!absl::IsNotFound(found)) REAXIS_RETURN_IF_ERROR(found);
  inference::ModelReadyResponse reply;
  reply.set_ready(found.ok());
  return Answer(job, reply);
}

absl::Status ServeServerMetadata(JobRunner& runner, Job& job) {
  REAXIS_RETURN_IF_ERROR(
      runner.ReadRequest(job, [](const wire::Rope&) { return absl::OkStatus(); }));
  inference::ServerMetadataResponse reply;
  reply.set_name(kProduct);
  reply.set_version(std::string(Version()));
  reply.add_extensions("model_configuration");
  reply.add_extensions("parameters");
  return Answer(job, reply);
}

absl::Status ServeModelMetadata(JobRunner& runner, Job& job) {
  REAXIS_ASSIGN_OR_RETURN(const Model model, ReadModel(runner, job));
  inference::ModelMetadataResponse reply;
  reply.set_name(model.name);
  reply.add_versions(kOnlyVersion);
  reply.set_platform(kProduct);
  const auto describe = [](auto* tensor, const std::string& name) {
    tensor->set_name(name);
    tensor->add_shape(-1);
  };
  for (const std::string& name : model.inputs) describe(reply.add_inputs(), name);
  for (const std::string& name : model.outputs) describe(reply.add_outputs(), name);
  return Answer(job, reply);
}

absl::Status ServeModelConfig(JobRunner& runner, Job& job) {
  REAXIS_ASSIGN_OR_RETURN(const Model model, ReadModel(runner, job));
  inference::ModelConfigResponse reply;
  inference::ModelConfig& config = *reply.mutable_config();
  config.set_name(model.name);
  config.set_platform(kProduct);
  config.set_backend(kProduct);
  const auto describe = [](auto* tensor, const std::string& name) {
    tensor->set_name(name);
    tensor->add_dims(-1);
    return tensor;
  };
  for (const std::string& name : model.inputs) describe(config.add_input(), name);
  for (const std::string& name : model.optional_inputs) {
    describe(config.add_input(), name)->set_optional(true);
  }
  for (const std::string& name : model.outputs) describe(config.add_output(), name);
  if (!model.text.empty()) {
    (*config.mutable_parameters())[kChainParameter].set_string_value(model.text);
  }
  return Answer(job, reply);
}

absl::Status SetProgram(const inference::ModelInferRequest& fields, wire::Request& request) {
  const auto chain = fields.parameters().find(kChainParameter);
  const bool has_chain = chain != fields.parameters().end();
  if (fields.model_name() != kChainModel) {
    request.pipeline = fields.model_name();
    if (!has_chain) return absl::OkStatus();
    return Invalid("only the model ", Quoted(kChainModel), " takes the parameter 'chain'");
  }
  if (!has_chain || !chain->second.has_string_param()) {
    return Invalid("the model ", Quoted(kChainModel),
                   " runs the request's parameter 'chain', which must be given as a string");
  }
  request.text = chain->second.string_param();
  return absl::OkStatus();
}

absl::Status PlanInference(JobRunner& runner, Job& job, Inference& inference) {
  const inference::ModelInferRequest& fields = inference.fields;
  CallRecord& record = job.caller.record();
  if (!record.has_callers_id && wire::IsRequestId(fields.id())) record.id = fields.id();
  REAXIS_RETURN_IF_ERROR(
      FindModel(*runner.pipelines().current(), fields.model_name(), fields.model_version())
          .status());
  wire::Request& request = job.request = std::move(inference.request);
  REAXIS_RETURN_IF_ERROR(SetProgram(fields, request));
  REAXIS_RETURN_IF_ERROR(runner.Bind(job));
  // The protocol makes a caller name the first input, and that name must not take one of the
  // program's own.
  for (const Statement& statement : request.chain->statements) {
    if (request.inputs.empty()) break;
    std::string& first = request.inputs[0].name;
    if (std::ranges::count(statement.names, first, &Term::text) > 0) first.clear();
  }
  job.whole_reply = kInferenceLimit;
  return runner.MakePlan(job);
}

absl::Status ServeModelInfer(JobRunner& runner, Job& job, Stream& stream) {
  MessageRoom::Claim claim(runner.message_room(), stream);
  // The inputs may borrow the message, so they must go before its claim does.
  const absl::Cleanup drop_inputs = [&job] { job.request.inputs.clear(); };
  Inference inference;
  REAXIS_RETURN_IF_ERROR(runner.ReadLargeRequest(job, claim, [&](wire::Rope message) {
    REAXIS_ASSIGN_OR_RETURN(inference, DecodeInference(std::move(message), runner.pool()));
    if (!inference.borrows_message) claim.Hold(0);
    return PlanInference(runner, job, inference);
  }));
  REAXIS_ASSIGN_OR_RETURN(const std::vector<int> selected,
                          SelectOutputs(inference.fields, job.plan->outputs));
  return runner.RunWhole(job, [&](std::span<const Tensor> results) {
    // A caller that is slow to take the reply should keep no other from sending.
    job.request.inputs.clear();
    claim.Hold(0);
    inference::ModelInferResponse reply;
    reply.set_model_name(inference.fields.model_name());
    reply.set_model_version(kOnlyVersion);
    reply.set_id(inference.fields.id());
    return job.caller.Write(EncodeResults(std::move(reply), results, selected), Flush::kWithStatus);
  });
}

// Like gRPC's health checks, these need no token and no place among the open calls, and leave no
// line in the log. The two replies have the same field.
absl::Status ServeProbe(bool answer, Stream& stream) {
  inference::ServerReadyResponse reply;
  reply.set_ready(answer);
  stream.Write(wire::Rope(reply.SerializeAsString()), Flush::kWithStatus);
  return absl::OkStatus();
}

}  // namespace

absl::Status ServeCall(JobRunner& runner, Method method, Stream& stream) {
  if (method == Method::kServerLive) return ServeProbe(true, stream);
  if (method == Method::kServerReady) return ServeProbe(runner.is_serving(), stream);
  return runner.Serve(method, stream, [&](Job& job) {
    if (method == Method::kModelReady) return ServeModelReady(runner, job);
    if (method == Method::kServerMetadata) return ServeServerMetadata(runner, job);
    if (method == Method::kModelMetadata) return ServeModelMetadata(runner, job);
    if (method == Method::kModelConfig) return ServeModelConfig(runner, job);
    return ServeModelInfer(runner, job, stream);
  });
}

}  // namespace reaxis::server::kserve
