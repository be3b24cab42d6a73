#include "reaxis/client.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "client/cpp/replicas.h"
#include "client/cpp/transform.h"
#include "core/base/status.h"
#include "core/io/stores.h"
#include "core/ops/input_checks.h"
#include "reaxis/v1/tensor_service.pb.h"
#include "wire/fields.h"
#include "wire/request.h"

namespace reaxis {
namespace {

// glibc returns a message's pages to the system and faults in new ones for the next, until it has
// seen a larger block freed. So this frees one. Unlike mallopt, that leaves the program's own
// settings alone.
void KeepMessagePages() {
  void* volatile block = std::malloc(std::size_t{16} << 20);
  std::free(block);
}

}  // namespace

struct Client::State {
  std::unique_ptr<client::Replicas> replicas;
  client::Packer packer;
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
  REAXIS_RETURN_IF_ERROR(CheckSizes(inputs));
  REAXIS_ASSIGN_OR_RETURN(const std::vector<bool> gives_axes, client::FindAxes(chain, inputs));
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
  REAXIS_ASSIGN_OR_RETURN(
      const wire::Rope reply,
      state_->replicas->Ask(wire::MethodPath(kMethod),
                            wire::EncodeRequest(kMethod, chain, inputs, inline_data)));
  return wire::DecodeDescription(reply);
}

absl::Status Client::Run(std::string_view chain, std::span<const Input> inputs, Sink& sink,
                         const RunOptions& options) {
  client::Transform transform(state_->packer, inputs, sink, options);
  REAXIS_RETURN_IF_ERROR(transform.Prepare(chain));
  return state_->replicas->Try(
      wire::MethodPath(transform.method()), options.interrupt,
      [&](client::Call& call) { return transform.Attempt(call); },
      [&] { return transform.can_restart(); });
}

absl::StatusOr<ServerInfo> Client::GetServerInfo() {
  REAXIS_ASSIGN_OR_RETURN(
      const wire::Rope reply,
      state_->replicas->Ask(wire::MethodPath(wire::Method::kGetServerInfo), wire::Rope()));
  v1::GetServerInfoResponse info;
  if (!info.ParseFromString(reply.ToString())) return wire::Malformed();
  return ServerInfo{.version = info.version(),
                    .threads = info.threads(),
                    .instruction_set = info.instruction_set(),
                    .memory_limit = info.limits().memory_bytes(),
                    .spill_limit = info.limits().spill_bytes(),
                    .max_output = info.limits().max_output_bytes(),
                    .max_work = info.limits().max_work(),
                    .max_calls = info.limits().max_calls()};
}

absl::Status Client::CheckHealth() {
  // Generated code for this one field would clash with a program's own copy of grpc.health.v1.
  constexpr int kStatusField = 1;
  constexpr int kServing = 1;
  REAXIS_ASSIGN_OR_RETURN(wire::Rope reply,
                          state_->replicas->Ask("/grpc.health.v1.Health/Check", wire::Rope()));
  while (!reply.empty()) {
    REAXIS_ASSIGN_OR_RETURN(const wire::Field field, wire::TakeField(reply));
    if (field.Is(kStatusField, wire::WireType::kVarint) && field.varint == kServing) {
      return absl::OkStatus();
    }
  }
  return absl::UnavailableError("the server is not serving");
}

}  // namespace reaxis
