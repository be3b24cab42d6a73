#include "reaxis/client.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "absl/strings/match.h"
#include "client/cpp/replicas.h"
#include "client/cpp/transform.h"
#include "client/cpp/unary_policy.h"
#include "core/base/status.h"
#include "core/io/memory.h"
#include "core/io/stores.h"
#include "core/ops/input_checks.h"
#include "reaxis/v1/tensor_service.pb.h"
#include "wire/fields.h"
#include "wire/request.h"
#include "wire/types.h"

namespace reaxis {
namespace {

// glibc returns a message's pages to the system and faults in new ones for the next, until it has
// seen a larger block freed. So this frees one. Unlike mallopt, that leaves the program's own
// settings alone.
void KeepMessagePages() {
  void* volatile block = std::malloc(std::size_t{16} << 20);
  std::free(block);
}

// A server from before pipelines sees only a field that it does not know.
absl::Status ExplainMissingPipelines(const RemoteCall& call, const absl::Status& status) {
  const std::string field = Cat("field ", int{v1::TransformRequest::kPipelineFieldNumber});
  if (call.pipeline.empty() || !absl::IsInvalidArgument(status) ||
      !absl::StrContains(status.message(), field)) {
    return status;
  }
  return WithContext("this server is too old to hold pipelines", status);
}

}  // namespace

struct Client::State {
  // Makes a call that takes an empty message.
  absl::StatusOr<wire::Rope> Ask(const char* path) const {
    REAXIS_ASSIGN_OR_RETURN(const client::CallTerms terms, replicas->TermsOf({}));
    return replicas->Ask(path, terms, wire::Rope());
  }

  absl::Status Send(client::Transform& transform, const client::CallTerms& terms,
                    std::size_t signature, Index result_bytes) {
    const bool is_small =
        transform.method() == wire::Method::kTransform && result_bytes <= wire::kChunkBytes;
    if (is_small && unary.IsWorthTrying(signature)) {
      absl::StatusOr<wire::Rope> reply =
          replicas->Ask(wire::MethodPath(wire::Method::kApply), terms, transform.request());
      if (reply.ok()) return transform.TakeWholeReply(*std::move(reply));
      if (!unary.NoteRefusal(signature, reply.status())) return reply.status();
    }
    return replicas->Try(
        wire::MethodPath(transform.method()), terms,
        [&](client::Call& call) { return transform.Attempt(call); },
        [&] { return transform.can_restart(); });
  }

  std::unique_ptr<client::Replicas> replicas;
  client::Packer packer;
  client::UnaryPolicy unary;
};

absl::StatusOr<std::unique_ptr<Client>> Client::Create(const ClientOptions& options) {
  auto state = std::make_unique<State>();
  REAXIS_ASSIGN_OR_RETURN(state->replicas, client::Replicas::Open(options));
  KeepMessagePages();
  return std::unique_ptr<Client>(new Client(std::move(state)));
}

Client::Client(std::unique_ptr<State> state) : state_(std::move(state)) {}

Client::~Client() = default;

absl::StatusOr<Description> Client::Describe(std::string_view chain, std::span<const Input> inputs,
                                             Access /*sink*/) {
  return DescribeCall({.chain = std::string(chain)}, inputs);
}

absl::Status Client::Run(std::string_view chain, std::span<const Input> inputs, Sink& sink,
                         const RunOptions& options) {
  return RunCall({.chain = std::string(chain)}, inputs, sink, options);
}

absl::StatusOr<Description> Client::DescribeCall(const RemoteCall& call,
                                                 std::span<const Input> inputs) {
  REAXIS_RETURN_IF_ERROR(CheckSizes(inputs));
  REAXIS_ASSIGN_OR_RETURN(const std::vector<bool> gives_axes, client::FindAxes(call, inputs));
  client::Loan loan;
  std::vector<wire::Rope> inline_data(inputs.size());
  const Index images = std::ranges::count(inputs, Encoding::kImage, &Input::encoding);
  for (int i = 0; i < std::ssize(inputs); ++i) {
    if (inputs[i].store == nullptr) continue;
    if (gives_axes[i]) {
      REAXIS_ASSIGN_OR_RETURN(inline_data[i], state_->packer.PackWhole(inputs[i], loan));
    } else if (inputs[i].encoding == Encoding::kImage) {
      // The server needs the header, which may be long, so the images share the whole message.
      const Index share = (wire::kMaxMessageBytes - 2 * wire::kMaxStructureBytes) / images;
      REAXIS_ASSIGN_OR_RETURN(std::string head, ReadHead(*inputs[i].store, share));
      inline_data[i] = wire::Rope(std::move(head));
    }
  }
  constexpr wire::Method kMethod = wire::Method::kDescribe;
  REAXIS_ASSIGN_OR_RETURN(const client::CallTerms terms, state_->replicas->TermsOf(call));
  const absl::StatusOr<wire::Rope> reply = state_->replicas->Ask(
      wire::MethodPath(kMethod), terms,
      wire::EncodeRequest(kMethod, call.chain, inputs, inline_data, call.pipeline));
  if (!reply.ok()) return ExplainMissingPipelines(call, reply.status());
  return wire::DecodeDescription(*reply);
}

absl::Status Client::RunCall(const RemoteCall& call, std::span<const Input> inputs, Sink& sink,
                             const RunOptions& options) {
  REAXIS_ASSIGN_OR_RETURN(client::CallTerms terms, state_->replicas->TermsOf(call));
  terms.interrupt = options.interrupt;
  client::Transform transform(state_->packer, inputs, sink, options);
  REAXIS_RETURN_IF_ERROR(transform.Prepare(call));
  const std::size_t signature = client::UnaryPolicy::SignatureOf(call, inputs);
  const absl::Status status = state_->Send(transform, terms, signature, call.result_bytes);
  if (!status.ok()) return ExplainMissingPipelines(call, status);
  const auto& [queue, upload, compute, send] = transform.summary();
  if (call.report != nullptr) call.report->timings = {queue, upload, compute, send};
  return absl::OkStatus();
}

absl::StatusOr<std::vector<Tensor>> Client::ApplyCall(const RemoteCall& call,
                                                      std::span<const Input> inputs) {
  MemorySink sink;
  REAXIS_RETURN_IF_ERROR(RunCall(call, inputs, sink));
  return sink.tensors();
}

absl::StatusOr<ServerInfo> Client::GetServerInfo() {
  REAXIS_ASSIGN_OR_RETURN(const wire::Rope reply,
                          state_->Ask(wire::MethodPath(wire::Method::kGetServerInfo)));
  v1::GetServerInfoResponse info;
  REAXIS_RETURN_IF_ERROR(wire::Parse(reply, info));
  ServerInfo known{.version = info.version(),
                   .threads = info.threads(),
                   .instruction_set = info.instruction_set(),
                   .memory_limit = info.limits().memory_bytes(),
                   .spill_limit = info.limits().spill_bytes(),
                   .max_output = info.limits().max_output_bytes(),
                   .max_work = info.limits().max_work(),
                   .max_calls = info.limits().max_calls(),
                   .max_pixels = info.limits().max_pixels(),
                   .pipelines_only = info.pipelines_only()};
  for (const v1::Pipeline& pipeline : info.pipelines()) {
    known.pipelines.push_back({pipeline.name(), pipeline.chain()});
  }
  for (const v1::ResidentTensor& tensor : info.resident_tensors()) {
    REAXIS_ASSIGN_OR_RETURN(TensorSpec spec, wire::GetSpec(tensor));
    known.resident_tensors.push_back({tensor.name(), std::move(spec), tensor.in_memory()});
  }
  return known;
}

absl::Status Client::CheckHealth() {
  // Generated code for this one field would clash with a program's own copy of grpc.health.v1.
  constexpr int kStatusField = 1;
  constexpr int kServing = 1;
  REAXIS_ASSIGN_OR_RETURN(wire::Rope reply, state_->Ask("/grpc.health.v1.Health/Check"));
  while (!reply.empty()) {
    REAXIS_ASSIGN_OR_RETURN(const wire::Field field, wire::TakeField(reply));
    if (field.Is(kStatusField, wire::WireType::kVarint) && field.varint == kServing) {
      return absl::OkStatus();
    }
  }
  return absl::UnavailableError("the server is not serving");
}

}  // namespace reaxis
