#include "server/transport/transport.h"

#include <grpc/grpc.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/impl/rpc_service_method.h>
#include <grpcpp/impl/service_type.h>
#include <grpcpp/resource_quota.h>
#include <grpcpp/security/tls_certificate_provider.h>
#include <grpcpp/security/tls_credentials_options.h>
#include <grpcpp/support/method_handler.h>

#include <functional>
#include <optional>
#include <utility>

#include "core/base/status.h"
#include "server/kserve/messages.h"
#include "server/kserve/service.h"
#include "server/sockets.h"
#include "server/tensor_service.h"
#include "server/transport/arrival_gate.h"
#include "server/transport/grpc_stream.h"
#include "server/transport/health.h"
#include "server/transport/reflection.h"

namespace reaxis::server {
namespace {

// Registers methods as generated code does, but each as a stream of raw bytes both ways, which is
// the same on the wire. gRPC then reads no message until we ask for it, which is after the token
// and the limit on calls have been checked.
class RawMethods final : public grpc::Service {
 public:
  explicit RawMethods(OversizeGuard& guard) : guard_(guard) {}

  // `path` must outlive the server.
  void Add(const char* path, const MessageLimit& limit,
           std::function<absl::Status(Stream&)> serve) {
    const auto handle = [this, limit, serve = std::move(serve)](
                            RawMethods*, grpc::ServerContext* context, RawStream* raw) {
      GrpcStream stream(*context, *raw, guard_, limit);
      return stream.Finish(serve(stream));
    };
    using Handler =
        grpc::internal::BidiStreamingHandler<RawMethods, grpc::ByteBuffer, grpc::ByteBuffer>;
    AddMethod(new grpc::internal::RpcServiceMethod(path, grpc::internal::RpcMethod::BIDI_STREAMING,
                                                   new Handler(handle, this)));
  }

 private:
  OversizeGuard& guard_;
};

std::shared_ptr<grpc::ServerCredentials> MakeCredentials(const TlsFiles* tls) {
  if (tls == nullptr) return grpc::InsecureServerCredentials();
  constexpr unsigned kReloadSeconds = 1;
// Current gRPC deprecates these calls, but 1.51 lacks the ones that replace them.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
  grpc::experimental::TlsServerCredentialsOptions options(
      std::make_shared<grpc::experimental::FileWatcherCertificateProvider>(
          tls->key(), tls->certificate(), tls->client_roots(), kReloadSeconds));
  options.watch_identity_key_cert_pairs();
  if (!tls->client_roots().empty()) {
    options.watch_root_certs();
    options.set_cert_request_type(GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY);
  }
#pragma GCC diagnostic pop
  return grpc::experimental::TlsServerCredentials(options);
}

void BoundMemory(const Config& config, const Budget& budget, Index quota,
                 grpc::ServerBuilder& builder) {
  // Probing for bandwidth grows each window to many MiB, which unread uploads then fill.
  builder.AddChannelArgument(GRPC_ARG_HTTP2_BDP_PROBE, 0);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_STREAM_LOOKAHEAD_BYTES,
                             static_cast<int>(config.receive_window));
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_FRAME_SIZE,
                             static_cast<int>(wire::kMaxMessageBytes));
  // An idle connection keeps its last read buffer, so that must be small.
  builder.AddChannelArgument(GRPC_ARG_TCP_MAX_READ_CHUNK_SIZE, 256 << 10);
  builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_DEFLATE, false);
  builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_GZIP, false);
  builder.AddChannelArgument(GRPC_ARG_ENABLE_PER_MESSAGE_DECOMPRESSION, 0);

  // The quota bounds what OversizeGuard misses: past it, gRPC resets streams. The threads beyond
  // those of the open calls wait for calls, refuse calls and serve reflection.
  const int threads = 2 * budget.calls + 64;
  builder.SetResourceQuota(grpc::ResourceQuota().Resize(quota).SetMaxThreads(threads));
  builder.AddChannelArgument(GRPC_ARG_MAX_CONCURRENT_STREAMS, threads);
}

void TendConnections(const Config& config, grpc::ServerBuilder& builder) {
  const auto milliseconds = [](Duration time) {
    return static_cast<int>(time / std::chrono::milliseconds(1));
  };
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  // No limit is set on the time after this age, so a call of any length ends on its old connection.
  builder.AddChannelArgument(GRPC_ARG_MAX_CONNECTION_AGE_MS,
                             milliseconds(config.max_connection_age));
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
  // Clients may ping every 10 s. Allowing half of that leaves room for delays on the way.
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS, 5000);
}

// One gRPC server. Each protocol has its own, because the limits on messages are a server's.
class Listener {
 public:
  struct Protocol {
    const char* service;
    bool has_health;
    int largest_message;  // As gRPC checks it, where -1 is any size.
    Index quota;
  };

  Listener(const Protocol& protocol, wire::Address address, OversizeGuard& guard)
      : protocol_(protocol),
        reflection_(protocol.service, protocol.has_health),
        methods_(guard),
        address_(std::move(address)) {
    for (const char* path : Reflection::kMethodPaths) {
      methods_.Add(path, {wire::kMaxMessageBytes},
                   [this](Stream& stream) { return reflection_.Serve(stream); });
    }
  }

  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;

  ~Listener() {
    if (server_ != nullptr) server_->Shutdown(std::chrono::system_clock::now());
    if (health_) health_->Stop();
  }

  RawMethods& methods() { return methods_; }
  const wire::Address& address() const { return address_; }

  absl::Status Start(const TlsFiles* tls, const JobRunner& runner) {
    REAXIS_RETURN_IF_ERROR(CheckFree(address_));
    grpc::ServerBuilder builder;
    builder.SetMaxReceiveMessageSize(protocol_.largest_message);
    BoundMemory(runner.config(), runner.budget(), protocol_.quota, builder);
    TendConnections(runner.config(), builder);
    // A thread exits when it finds this many already waiting for calls, and a burst of calls then
    // has to start new ones.
    builder.SetSyncServerOption(grpc::ServerBuilder::MAX_POLLERS, 8);
    builder.RegisterService(&methods_);
    if (protocol_.has_health) health_.emplace(protocol_.service, builder);
    // Nothing reads what channelz would count at each call.
    builder.AddChannelArgument(GRPC_ARG_ENABLE_CHANNELZ, 0);
    builder.AddListeningPort(address_.ForGrpc(), MakeCredentials(tls), &address_.port);
    server_ = builder.BuildAndStart();
    if (server_ == nullptr) return absl::InternalError(Cat("cannot listen on ", address_));
    if (health_) health_->Start();
    return absl::OkStatus();
  }

  Health& health() { return *health_; }

  // Server::Shutdown would block, and takes its deadline at the start. This is its first half.
  void BeginShutdown() {
    notice_queue_ = grpc_completion_queue_create_for_pluck(nullptr);
    grpc_server_shutdown_and_notify(server_->c_server(), notice_queue_, this);
  }

  void FinishShutdown(std::chrono::system_clock::time_point deadline) {
    server_->Shutdown(deadline);
    grpc_completion_queue_pluck(notice_queue_, this, gpr_inf_future(GPR_CLOCK_REALTIME), nullptr);
    grpc_completion_queue_destroy(notice_queue_);
  }

 private:
  const Protocol protocol_;
  Reflection reflection_;
  RawMethods methods_;
  wire::Address address_;
  std::optional<Health> health_;
  std::unique_ptr<grpc::Server> server_;
  // gRPC posts here when the shutdown is complete.
  grpc_completion_queue* notice_queue_ = nullptr;
};

class GrpcTransport final : public Transport {
 public:
  explicit GrpcTransport(JobRunner& runner)
      : runner_(runner),
        guard_(runner.budget()),
        ours_({.service = wire::kServiceName,
               .has_health = true,
               .largest_message = wire::kMaxMessageBytes,
               .quota = runner.budget().transport()},
              runner.config().listen, guard_) {
    const MessageLimit limit{wire::kMaxMessageBytes,
                             "; use TransformStream to send data in chunks of about 1 MiB"};
    for (const wire::Method method : wire::kMethods) Add(ours_, method, limit, ServeTensorCall);
    if (runner.config().kserve_listen) AddKserve();
  }

  absl::Status Listen(const TlsFiles* tls) {
    REAXIS_RETURN_IF_ERROR(WithContext("--listen", ours_.Start(tls, runner_)));
    return kserve_ ? WithContext("--kserve-listen", kserve_->Start(tls, runner_))
                   : absl::OkStatus();
  }

  const wire::Address& address() const override { return ours_.address(); }
  const wire::Address& kserve_address() const override { return kserve_->address(); }

  void StopAccepting() override {
    ours_.health().StopServing();
    gate_.RunWhenQuiet(runner_.budget().calls, [this] {
      ours_.BeginShutdown();
      if (kserve_) kserve_->BeginShutdown();
    });
  }

  void Shutdown(Duration grace) override {
    const auto deadline = std::chrono::system_clock::now() + grace;
    ours_.FinishShutdown(deadline);
    if (kserve_) kserve_->FinishShutdown(deadline);
  }

 private:
  using Adapter = absl::Status (*)(JobRunner&, wire::Method, Stream&);

  void Add(Listener& listener, wire::Method method, const MessageLimit& limit, Adapter adapter) {
    listener.methods().Add(wire::MethodPath(method), limit,
                           [this, method, adapter](Stream& stream) {
                             gate_.Pass();
                             return adapter(runner_, method, stream);
                           });
  }

  // GrpcStream checks the size of a message here, so that the refusal can name the flag. The
  // health service would then take messages of any size, and KServe has probes of its own.
  void AddKserve() {
    const Budget& budget = runner_.budget();
    kserve_.emplace(Listener::Protocol{.service = wire::kKserveServiceName,
                                       .has_health = false,
                                       .largest_message = -1,
                                       .quota = budget.kserve_room + budget.open_calls},
                    *runner_.config().kserve_listen, guard_);
    const MessageLimit usual{wire::kMaxMessageBytes};
    const MessageLimit large{budget.kserve_message,
                             Cat(" (--kserve-max-message",
                                 budget.kserve_message < runner_.config().kserve_max_message
                                     ? ", as far as --memory-limit allows"
                                     : "",
                                 "); send smaller batches")};
    for (const wire::Method method : wire::kKserveMethods) {
      Add(*kserve_, method, method == wire::Method::kModelInfer ? large : usual, kserve::ServeCall);
    }
    for (const char* path : kserve::kSharedMemoryPaths) {
      kserve_->methods().Add(path, usual, [](Stream&) { return kserve::NoSharedMemory(); });
    }
  }

  JobRunner& runner_;
  ArrivalGate gate_;
  OversizeGuard guard_;
  Listener ours_;
  std::optional<Listener> kserve_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Transport>> Transport::Start(const TlsFiles* tls,
                                                            JobRunner& runner) {
  // This is never undone, because shutting gRPC down can wait 10 s for a polling thread that a
  // blocked write has started.
  grpc_init();
  auto transport = std::make_unique<GrpcTransport>(runner);
  REAXIS_RETURN_IF_ERROR(transport->Listen(tls));
  return transport;
}

std::string Transport::LibraryVersion() { return grpc::Version(); }

}  // namespace reaxis::server
