#include "client/cpp/connection.h"

#include <grpcpp/create_channel.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/security/credentials.h>

#include <algorithm>
#include <thread>
#include <utility>

#include "core/base/status.h"
#include "wire/grpc_types.h"
#include "wire/protocol.h"
#include "wire/retryable.h"
#include "wire/stalled_connections.h"

namespace reaxis::client {
namespace {

// An operation that outlasts its call by this much is stuck behind a full socket.
constexpr std::chrono::milliseconds kStuckAfter = wire::StalledConnections::kInterval;
// A server reads its sockets even while it computes. One that takes no byte for this long is frozen
// or out of reach.
constexpr std::chrono::seconds kFrozenAfter{2};

// Uses gRPC's asynchronous calls one operation at a time, since a blocking one cannot be
// interrupted.
class GrpcCall final : public Call {
 public:
  GrpcCall(grpc::GenericStub& stub, const std::string& address, const char* path,
           const CallTerms& terms)
      : stub_(stub), address_(address), path_(path), terms_(terms) {
    context_.set_deadline(terms.deadline);
    if (terms.deadline < stuck_at_) stuck_at_ = terms.deadline + kStuckAfter;
    for (const auto& [key, value] : terms.metadata) context_.AddMetadata(key, value);
  }

  ~GrpcCall() override {
    if (!status_) context_.TryCancel();
    queue_.Shutdown();
    void* tag = nullptr;
    for (bool ok = false; queue_.Next(&tag, &ok);) {
    }
  }

  // gRPC takes all of a unary call as one operation, which a stream needs four for.
  absl::StatusOr<wire::Rope> Exchange(const wire::Rope& request) override {
    const auto call = stub_.PrepareUnaryCall(&context_, path_, wire::ToGrpc(request), &queue_);
    call->StartCall();
    grpc::ByteBuffer reply;
    grpc::Status status;
    call->Finish(&reply, &status, this);
    AwaitEnd(status);
    REAXIS_RETURN_IF_ERROR(*status_);
    if (!reply.Valid()) return absl::InternalError(Cat(address_, " sent no reply"));
    return wire::FromGrpc(std::move(reply));
  }

  absl::Status Write(const wire::Rope& message) override {
    stream().Write(wire::ToGrpc(message), this);
    return AwaitWrite();
  }

  absl::Status WriteAndClose(const wire::Rope& message) override {
    stream().WriteLast(wire::ToGrpc(message), {}, this);
    return AwaitWrite();
  }

  absl::Status Close() override {
    stream().WritesDone(this);
    return AwaitWrite();
  }

  absl::StatusOr<std::optional<wire::Rope>> Read() override {
    if (!status_) {
      grpc::ByteBuffer message;
      stream().Read(&message, this);
      if (Await()) {
        answered_ = true;
        return wire::FromGrpc(std::move(message));
      }
      Finish();
    }
    REAXIS_RETURN_IF_ERROR(*status_);
    return std::nullopt;
  }

 private:
  grpc::GenericClientAsyncReaderWriter& stream() {
    if (stream_ != nullptr) return *stream_;
    // Corked headers leave with the first message, so starting the call leaves nothing to wait for.
    context_.set_initial_metadata_corked(true);
    stream_ = stub_.PrepareCall(&context_, path_, &queue_);
    stream_->StartCall(this);
    return *stream_;
  }

  // Waits for the operation in progress, and returns whether it succeeded.
  bool Await() {
    void* tag = nullptr;
    bool ok = false;
    wire::StalledConnections connections;
    while (true) {
      NoticeInterruption();
      const Clock::time_point wake = std::min(terms_.NextCheck(), stuck_at_);
      if (queue_.AsyncNext(&tag, &ok, wake) != grpc::CompletionQueue::TIMEOUT) break;
      if (Clock::now() < stuck_at_) continue;
      NotePeer();
      connections.Observe({peer_});
      connections.Close({peer_}, kFrozenAfter);
      stuck_at_ = Clock::now() + kStuckAfter;
    }
    return ok && interruption_.ok();
  }

  // gRPC forgets which of the address's servers a call went to once the call is cancelled.
  void NotePeer() {
    if (peer_.empty()) peer_ = context_.peer();
  }

  void NoticeInterruption() {
    if (!interruption_.ok()) return;
    interruption_ = terms_.Check();
    if (interruption_.ok()) return;
    NotePeer();
    context_.TryCancel();
    stuck_at_ = std::min(stuck_at_, Clock::now() + kStuckAfter);
  }

  // A write fails when the call has ended. To learn why, what the server sent must be read first.
  absl::Status AwaitWrite() {
    if (Await()) return absl::OkStatus();
    while (!status_) REAXIS_RETURN_IF_ERROR(Read().status());
    return absl::InternalError(Cat(address_, " ended the call before the upload did"));
  }

  void Finish() {
    grpc::Status status;
    stream().Finish(&status, this);
    AwaitEnd(status);
  }

  // Waits for the operation that sets `status`.
  void AwaitEnd(const grpc::Status& status) {
    Await();
    status_ = interruption_.ok() ? Explain(wire::FromGrpc(status)) : interruption_;
    if (terms_.report == nullptr) return;
    const auto& trailers = context_.GetServerTrailingMetadata();
    if (const auto id = trailers.find(wire::kRequestIdKey); id != trailers.end()) {
      terms_.report->request_id.assign(id->second.data(), id->second.size());
    }
  }

  absl::Status Explain(const absl::Status& status) const {
    switch (status.code()) {
      case absl::StatusCode::kResourceExhausted: {
        // Without the trailer, the refusal is gRPC's or a gateway's, which are short of room only
        // for now. It cannot be about a message's size, since ours are all within the limit.
        const auto& trailers = context_.GetServerTrailingMetadata();
        const auto retryable = trailers.find(wire::kRetryableKey);
        const bool busy = retryable == trailers.end() || retryable->second == "true";
        return busy ? wire::Busy(std::string(status.message())) : status;
      }
      case absl::StatusCode::kUnavailable:
        return WithContext(Cat(address_, " is unavailable"), status);
      case absl::StatusCode::kDeadlineExceeded:
        return absl::DeadlineExceededError(Cat("the call to ", address_, " passed its timeout"));
      case absl::StatusCode::kCancelled:
        // gRPC cancels a call that arrives just as its server shuts down.
        if (!answered_) return absl::UnavailableError(Cat(address_, " did not take the call"));
        return absl::CancelledError(
            Cat(address_, " cancelled the call, as it does when data stalls (--stall-timeout)"));
      default:
        return status;
    }
  }

  grpc::GenericStub& stub_;
  const std::string& address_;
  const char* const path_;
  const CallTerms& terms_;
  grpc::CompletionQueue queue_;
  grpc::ClientContext context_;
  std::unique_ptr<grpc::GenericClientAsyncReaderWriter> stream_;
  std::string peer_;
  bool answered_ = false;
  Clock::time_point stuck_at_ = Clock::time_point::max();
  absl::Status interruption_;
  std::optional<absl::Status> status_;
};

std::shared_ptr<grpc::Channel> MakeChannel(const wire::Address& address,
                                           const Credentials& credentials) {
  grpc::ChannelArguments arguments;
  // No health checks are asked for. They carry no token, so a gateway may refuse them, and behind a
  // gateway they speak for only one replica. A server that drains sends GOAWAY instead.
  arguments.SetServiceConfigJSON(R"({"loadBalancingConfig":[{"round_robin":{}}]})");
  arguments.SetInt(GRPC_ARG_SERVICE_CONFIG_DISABLE_RESOLUTION, 1);
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  // We retry by reading the stores again. gRPC's own retries would keep a copy of the upload.
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  // gRPC sends even loopback through $http_proxy.
  if (address.IsLoopback()) arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);

  // Find a restarted or a new replica within the time that retries take.
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 500);
  arguments.SetInt(GRPC_ARG_DNS_MIN_TIME_BETWEEN_RESOLUTIONS_MS, 1000);
  // Despite its name, this is the time allowed for one attempt to connect.
  arguments.SetInt(GRPC_ARG_MIN_RECONNECT_BACKOFF_MS, 5000);
  // Notice a server that vanishes while it computes.
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, 30'000);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);

  // A fixed window bounds how much piles up in our memory in front of a slow sink.
  arguments.SetInt(GRPC_ARG_HTTP2_BDP_PROBE, 0);
  arguments.SetInt(GRPC_ARG_HTTP2_STREAM_LOOKAHEAD_BYTES, 8 << 20);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_FRAME_SIZE, wire::kMaxMessageBytes);

  // Without the scheme, a host called "unix" or "dns" would be taken for one.
  return grpc::CreateCustomChannel(
      Cat(address.is_unix() ? "" : "dns:///", address.ForGrpc()),
      credentials.tls
          ? grpc::SslCredentials({credentials.roots, credentials.key, credentials.certificate})
          : grpc::InsecureChannelCredentials(),
      arguments);
}

class GrpcConnection final : public Connection {
 public:
  GrpcConnection(const wire::Address& address, const Credentials& credentials)
      : address_(ToText(address)), channel_(MakeChannel(address, credentials)), stub_(channel_) {}

  State Probe() override {
    const grpc_connectivity_state state = channel_->GetState(/*try_to_connect=*/true);
    if (state == GRPC_CHANNEL_READY) return State::kReady;
    return state == GRPC_CHANNEL_TRANSIENT_FAILURE ? State::kFailing : State::kConnecting;
  }

  void Pause(Clock::time_point until) override {
    while (Clock::now() < until) {
      const grpc_connectivity_state state = channel_->GetState(/*try_to_connect=*/true);
      if (state == GRPC_CHANNEL_READY) return std::this_thread::sleep_until(until);
      channel_->WaitForStateChange(state, until);
    }
  }

  std::unique_ptr<Call> Start(const char* path, const CallTerms& terms) override {
    return std::make_unique<GrpcCall>(stub_, address_, path, terms);
  }

 private:
  const std::string address_;
  const std::shared_ptr<grpc::Channel> channel_;
  grpc::GenericStub stub_;
};

}  // namespace

std::unique_ptr<Connection> Connection::Open(const wire::Address& address,
                                             const Credentials& credentials) {
  return std::make_unique<GrpcConnection>(address, credentials);
}

}  // namespace reaxis::client
