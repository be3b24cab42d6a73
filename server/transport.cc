#include "server/transport.h"

#include <grpc/grpc.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/impl/rpc_service_method.h>
#include <grpcpp/impl/service_type.h>
#include <grpcpp/resource_quota.h>
#include <grpcpp/security/tls_certificate_provider.h>
#include <grpcpp/security/tls_credentials_options.h>
#include <grpcpp/support/method_handler.h>
#include <grpcpp/support/server_interceptor.h>

#include <atomic>
#include <utility>
#include <vector>

#include "core/base/status.h"
#include "grpc/health/v1/health.pb.h"
#include "server/sockets.h"
#include "wire/grpc_types.h"

namespace reaxis::server {
namespace {

using RawStream = grpc::ServerReaderWriter<grpc::ByteBuffer, grpc::ByteBuffer>;

class GrpcStream final : public Stream {
 public:
  GrpcStream(grpc::ServerContext& context, RawStream& raw) : context_(context), raw_(raw) {}

  std::string_view Metadata(const char* key) const override {
    const auto found = context_.client_metadata().find(key);
    if (found == context_.client_metadata().end()) return {};
    return {found->second.data(), found->second.size()};
  }

  std::string Peer() const override { return context_.peer(); }

  void AddHeader(const char* key, const std::string& value) override {
    context_.AddInitialMetadata(key, value);
  }

  void AddTrailer(const char* key, const std::string& value) override {
    context_.AddTrailingMetadata(key, value);
  }

  std::optional<wire::Rope> Read() override {
    grpc::ByteBuffer message;
    if (!raw_.Read(&message)) return std::nullopt;
    return wire::FromGrpc(message);
  }

  bool Write(const wire::Rope& message, Flush flush) override {
    // A held write never completes if it has to take the headers along.
    if (!std::exchange(started_, true) && flush == Flush::kWithNext) raw_.SendInitialMetadata();
    grpc::WriteOptions options;
    if (flush == Flush::kWithNext) options.set_buffer_hint();
    if (flush == Flush::kWithStatus) options.set_last_message();
    return raw_.Write(wire::ToGrpc(message), options);
  }

  absl::Status Ended() const override {
    if (std::chrono::system_clock::now() >= context_.deadline()) {
      return absl::DeadlineExceededError("the caller's deadline has passed");
    }
    return context_.IsCancelled() ? absl::CancelledError("the call was cancelled")
                                  : absl::OkStatus();
  }

  void Cancel() override { context_.TryCancel(); }

 private:
  grpc::ServerContext& context_;
  RawStream& raw_;
  bool started_ = false;
};

// Registers its methods as generated code does, but each as a stream of raw bytes both ways, which
// on the wire is the same. gRPC then reads no message until we ask, after the token and the seat.
class RawService final : public grpc::Service {
 public:
  explicit RawService(server::Service& service) {
    using Handler =
        grpc::internal::BidiStreamingHandler<server::Service, grpc::ByteBuffer, grpc::ByteBuffer>;
    for (const wire::Method method : wire::kMethods) {
      const auto handle = [method](server::Service* target, grpc::ServerContext* context,
                                   RawStream* raw) {
        GrpcStream stream(*context, *raw);
        return wire::ToGrpc(target->Handle(method, stream));
      };
      AddMethod(new grpc::internal::RpcServiceMethod(wire::MethodPath(method),
                                                     grpc::internal::RpcMethod::BIDI_STREAMING,
                                                     new Handler(handle, &service)));
    }
  }
};

// A stream of reflection needs no token, and holds a thread for as long as its caller likes. Those
// past a few are cancelled, or they could take the threads of all calls.
class ReflectionCap final : public grpc::experimental::ServerInterceptorFactoryInterface {
 public:
  grpc::experimental::Interceptor* CreateServerInterceptor(
      grpc::experimental::ServerRpcInfo* call) override {
    const bool reflects = call->method() != nullptr &&
                          std::string_view(call->method()).starts_with("/grpc.reflection.");
    return reflects ? new Counted(*call->server_context()) : nullptr;
  }

 private:
  class Counted final : public grpc::experimental::Interceptor {
   public:
    explicit Counted(grpc::ServerContextBase& context) : context_(context) {}
    ~Counted() override { --open; }

    void Intercept(grpc::experimental::InterceptorBatchMethods* batch) override {
      if (std::exchange(too_many_, false)) context_.TryCancel();
      batch->Proceed();
    }

   private:
    static constexpr int kMostOpen = 16;
    static inline std::atomic<int> open = 0;

    grpc::ServerContextBase& context_;
    bool too_many_ = ++open > kMostOpen;
  };
};

std::shared_ptr<grpc::ServerCredentials> MakeCredentials(const TlsFiles* tls) {
  if (tls == nullptr) return grpc::InsecureServerCredentials();
  constexpr unsigned kReloadSeconds = 1;
// What replaces these calls is missing from gRPC 1.51.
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

void BoundMemory(const Config& config, const Budget& budget, grpc::ServerBuilder& builder) {
  // Probing for bandwidth grows each window to many MiB, which unread uploads then fill.
  builder.AddChannelArgument(GRPC_ARG_HTTP2_BDP_PROBE, 0);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_STREAM_LOOKAHEAD_BYTES,
                             static_cast<int>(config.receive_window));
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_FRAME_SIZE,
                             static_cast<int>(wire::kMaxMessageBytes));
  // An idle connection keeps its last read buffer.
  builder.AddChannelArgument(GRPC_ARG_TCP_MAX_READ_CHUNK_SIZE, 256 << 10);
  builder.SetMaxReceiveMessageSize(wire::kMaxMessageBytes);
  builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_DEFLATE, false);
  builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_GZIP, false);
  builder.AddChannelArgument(GRPC_ARG_ENABLE_PER_MESSAGE_DECOMPRESSION, 0);

  // gRPC buffers an oversized message whole before it checks the size. Past the quota it ends
  // streams instead. The threads beyond the seats poll, refuse calls and serve reflection.
  const int threads = 2 * budget.calls + 64;
  builder.SetResourceQuota(grpc::ResourceQuota().Resize(budget.transport()).SetMaxThreads(threads));
  builder.AddChannelArgument(GRPC_ARG_MAX_CONCURRENT_STREAMS, threads);
}

void TendConnections(const Config& config, grpc::ServerBuilder& builder) {
  const auto milliseconds = [](Duration time) {
    return static_cast<int>(time / std::chrono::milliseconds(1));
  };
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  // With no limit on the grace that follows: a transfer of any length ends on the old connection.
  builder.AddChannelArgument(GRPC_ARG_MAX_CONNECTION_AGE_MS,
                             milliseconds(config.max_connection_age));
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
  // Clients may ping every 10 s; half of that allows for delay.
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS, 5000);
}

class GrpcTransport final : public Transport {
 public:
  GrpcTransport(const Config& config, const Budget& budget, const TlsFiles* tls, Service& service)
      : service_(service), address_(config.listen) {
    grpc::EnableDefaultHealthCheckService(true);
    google::protobuf::LinkMessageReflection<grpc::health::v1::HealthCheckRequest>();
    grpc::reflection::InitProtoReflectionServerBuilderPlugin();
    grpc::ServerBuilder builder;
    BoundMemory(config, budget, builder);
    TendConnections(config, builder);
    // Threads that find this many already waiting exit, and the next burst must start new ones.
    builder.SetSyncServerOption(grpc::ServerBuilder::MAX_POLLERS, 8);
    std::vector<std::unique_ptr<grpc::experimental::ServerInterceptorFactoryInterface>> caps;
    caps.push_back(std::make_unique<ReflectionCap>());
    builder.experimental().SetInterceptorCreators(std::move(caps));
    builder.RegisterService(&service_);
    builder.AddListeningPort(config.listen.ForGrpc(), MakeCredentials(tls), &address_.port);
    server_ = builder.BuildAndStart();
    if (started()) server_->GetHealthCheckService()->SetServingStatus(wire::kServiceName, true);
  }

  bool started() const { return server_ != nullptr; }
  const wire::Address& address() const override { return address_; }
  void StopServing() override { server_->GetHealthCheckService()->Shutdown(); }

  void Shutdown(Duration grace) override {
    server_->Shutdown(std::chrono::system_clock::now() + grace);
  }

 private:
  RawService service_;
  wire::Address address_;
  std::unique_ptr<grpc::Server> server_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Transport>> Transport::Start(const Config& config,
                                                            const Budget& budget,
                                                            const TlsFiles* tls, Service& service) {
  REAXIS_RETURN_IF_ERROR(CheckFree(config.listen));
  // Never undone: shutting gRPC down waits up to 10 s for a poller that a blocked write started.
  grpc_init();
  auto transport = std::make_unique<GrpcTransport>(config, budget, tls, service);
  if (!transport->started()) return absl::InternalError(Cat("cannot listen on ", config.listen));
  return transport;
}

std::string Transport::LibraryVersion() { return grpc::Version(); }

}  // namespace reaxis::server
