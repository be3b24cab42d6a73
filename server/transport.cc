#include "server/transport.h"

#include <grpc/grpc.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/impl/rpc_service_method.h>
#include <grpcpp/impl/service_type.h>
#include <grpcpp/resource_quota.h>
#include <grpcpp/security/tls_certificate_provider.h>
#include <grpcpp/security/tls_credentials_options.h>
#include <grpcpp/support/method_handler.h>

#include <functional>
#include <utility>

#include "core/base/status.h"
#include "server/arrival_gate.h"
#include "server/grpc_stream.h"
#include "server/reflection.h"
#include "server/sockets.h"
#include "server/tensor_service.h"

namespace reaxis::server {
namespace {

// Registers methods as generated code does, but each as a stream of raw bytes both ways, which is
// the same on the wire. gRPC then reads no message until we ask for it, which is after the token
// and the limit on calls have been checked.
class RawMethods final : public grpc::Service {
 public:
  explicit RawMethods(const Budget& budget) : guard_(budget) {}

  // `path` must outlive the server.
  void Add(const char* path, std::function<absl::Status(Stream&)> serve) {
    const auto handle = [this, serve = std::move(serve)](RawMethods*, grpc::ServerContext* context,
                                                         RawStream* raw) {
      GrpcStream stream(*context, *raw, guard_);
      return stream.Finish(serve(stream));
    };
    using Handler =
        grpc::internal::BidiStreamingHandler<RawMethods, grpc::ByteBuffer, grpc::ByteBuffer>;
    AddMethod(new grpc::internal::RpcServiceMethod(path, grpc::internal::RpcMethod::BIDI_STREAMING,
                                                   new Handler(handle, this)));
  }

 private:
  OversizeGuard guard_;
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

void BoundMemory(const Config& config, const Budget& budget, grpc::ServerBuilder& builder) {
  // Probing for bandwidth grows each window to many MiB, which unread uploads then fill.
  builder.AddChannelArgument(GRPC_ARG_HTTP2_BDP_PROBE, 0);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_STREAM_LOOKAHEAD_BYTES,
                             static_cast<int>(config.receive_window));
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_FRAME_SIZE,
                             static_cast<int>(wire::kMaxMessageBytes));
  // An idle connection keeps its last read buffer, so that must be small.
  builder.AddChannelArgument(GRPC_ARG_TCP_MAX_READ_CHUNK_SIZE, 256 << 10);
  builder.SetMaxReceiveMessageSize(wire::kMaxMessageBytes);
  builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_DEFLATE, false);
  builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_GZIP, false);
  builder.AddChannelArgument(GRPC_ARG_ENABLE_PER_MESSAGE_DECOMPRESSION, 0);

  // The quota bounds what OversizeGuard misses: past it, gRPC resets streams. The threads beyond
  // those of the open calls wait for calls, refuse calls and serve reflection.
  const int threads = 2 * budget.calls + 64;
  builder.SetResourceQuota(grpc::ResourceQuota().Resize(budget.transport()).SetMaxThreads(threads));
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

class GrpcTransport final : public Transport {
 public:
  GrpcTransport(const TlsFiles* tls, JobRunner& runner)
      : most_calls_(runner.budget().calls),
        methods_(runner.budget()),
        address_(runner.config().listen) {
    for (const wire::Method method : wire::kMethods) {
      if (method == wire::Method::kApply) continue;
      methods_.Add(wire::MethodPath(method), [this, &runner, method](Stream& stream) {
        gate_.Pass();
        return ServeTensorCall(runner, method, stream);
      });
    }
    for (const char* path : Reflection::kMethodPaths) {
      methods_.Add(path, [this](Stream& stream) { return reflection_.Serve(stream); });
    }
    grpc::EnableDefaultHealthCheckService(true);
    grpc::ServerBuilder builder;
    BoundMemory(runner.config(), runner.budget(), builder);
    TendConnections(runner.config(), builder);
    // A thread exits when it finds this many already waiting for calls, and a burst of calls then
    // has to start new ones.
    builder.SetSyncServerOption(grpc::ServerBuilder::MAX_POLLERS, 8);
    builder.RegisterService(&methods_);
    builder.AddListeningPort(address_.ForGrpc(), MakeCredentials(tls), &address_.port);
    server_ = builder.BuildAndStart();
    if (started()) server_->GetHealthCheckService()->SetServingStatus(wire::kServiceName, true);
  }

  bool started() const { return server_ != nullptr; }
  const wire::Address& address() const override { return address_; }

  void StopAccepting() override {
    server_->GetHealthCheckService()->Shutdown();
    // Server::Shutdown would block, and takes its deadline at the start. This is its first half.
    notice_queue_ = grpc_completion_queue_create_for_pluck(nullptr);
    gate_.RunWhenQuiet(most_calls_, [this] {
      grpc_server_shutdown_and_notify(server_->c_server(), notice_queue_, this);
    });
  }

  void Shutdown(Duration grace) override {
    server_->Shutdown(std::chrono::system_clock::now() + grace);
    grpc_completion_queue_pluck(notice_queue_, this, gpr_inf_future(GPR_CLOCK_REALTIME), nullptr);
    grpc_completion_queue_destroy(notice_queue_);
  }

 private:
  const int most_calls_;
  ArrivalGate gate_;
  Reflection reflection_;
  RawMethods methods_;
  wire::Address address_;
  std::unique_ptr<grpc::Server> server_;
  // gRPC posts here when the shutdown that StopAccepting began is complete.
  grpc_completion_queue* notice_queue_ = nullptr;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Transport>> Transport::Start(const TlsFiles* tls,
                                                            JobRunner& runner) {
  const Config& config = runner.config();
  REAXIS_RETURN_IF_ERROR(CheckFree(config.listen));
  // This is never undone, because shutting gRPC down can wait 10 s for a polling thread that a
  // blocked write has started.
  grpc_init();
  auto transport = std::make_unique<GrpcTransport>(tls, runner);
  if (!transport->started()) return absl::InternalError(Cat("cannot listen on ", config.listen));
  return transport;
}

std::string Transport::LibraryVersion() { return grpc::Version(); }

}  // namespace reaxis::server
