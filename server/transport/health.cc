#include "server/transport/health.h"

#include <grpcpp/impl/codegen/proto_utils.h>
#include <grpcpp/impl/rpc_service_method.h>
#include <grpcpp/server_context.h>
#include <grpcpp/support/async_stream.h>
#include <grpcpp/support/async_unary_call.h>

#include <utility>

#include "grpc/health/v1/health.pb.h"

namespace reaxis::server {
namespace {

using HealthReply = grpc::health::v1::HealthCheckResponse;

// The order in which the methods are added.
constexpr int kCheckMethod = 0;
constexpr int kWatchMethod = 1;

}  // namespace

// What gRPC hands back when an operation is complete.
struct Health::Event {
  enum Kind { kAccepted, kWritten, kEnded };

  Call* call;
  Kind kind;
};

struct Health::Call {
  explicit Call(bool is_watch) : watches(is_watch) {}

  const bool watches;
  std::list<Call>::iterator place;
  grpc::ServerContext context;
  grpc::health::v1::HealthCheckRequest request;
  grpc::ServerAsyncResponseWriter<HealthReply> responder{&context};
  grpc::ServerAsyncWriter<HealthReply> writer{&context};
  Event accepted{this, Event::kAccepted};
  Event written{this, Event::kWritten};
  Event ended{this, Event::kEnded};
  bool is_open = false;
  bool is_writing = false;
  HealthReply::ServingStatus told = HealthReply::UNKNOWN;
};

Health::Health(std::string service, grpc::ServerBuilder& builder)
    : service_(std::move(service)),
      queue_(builder.AddCompletionQueue(/*is_frequently_polled=*/false)) {
  using grpc::internal::RpcMethod;
  using grpc::internal::RpcServiceMethod;
  AddMethod(new RpcServiceMethod("/grpc.health.v1.Health/Check", RpcMethod::NORMAL_RPC, nullptr));
  AddMethod(
      new RpcServiceMethod("/grpc.health.v1.Health/Watch", RpcMethod::SERVER_STREAMING, nullptr));
  MarkMethodAsync(kCheckMethod);
  MarkMethodAsync(kWatchMethod);
  builder.RegisterService(this);
}

Health::~Health() { Stop(); }

void Health::Start() {
  const std::lock_guard lock(mutex_);
  Accept(/*watches=*/false);
  Accept(/*watches=*/true);
  thread_ = std::thread([this] {
    void* event = nullptr;
    for (bool ok = false; queue_->Next(&event, &ok);) Handle(*static_cast<Event*>(event), ok);
  });
}

void Health::StopServing() {
  const std::lock_guard lock(mutex_);
  serving_ = false;
  for (Call& call : calls_) {
    if (call.watches) Answer(call);
  }
}

void Health::Stop() {
  {
    const std::lock_guard lock(mutex_);
    if (std::exchange(stopped_, true)) return;
  }
  queue_->Shutdown();
  if (thread_.joinable()) thread_.join();
}

void Health::Accept(bool watches) {
  if (stopped_) return;
  Call& call = calls_.emplace_front(watches);
  call.place = calls_.begin();
  call.context.AsyncNotifyWhenDone(&call.ended);
  if (watches) {
    RequestAsyncServerStreaming(kWatchMethod, &call.context, &call.request, &call.writer,
                                queue_.get(), queue_.get(), &call.accepted);
  } else {
    RequestAsyncUnary(kCheckMethod, &call.context, &call.request, &call.responder, queue_.get(),
                      queue_.get(), &call.accepted);
  }
}

void Health::Handle(const Event& event, bool ok) {
  const std::lock_guard lock(mutex_);
  Call& call = *event.call;
  if (event.kind == Event::kWritten) {
    call.is_writing = false;
  } else {
    // Accepting fails only when the server shuts down.
    call.is_open = event.kind == Event::kAccepted && ok;
    if (call.is_open) Accept(call.watches);
  }
  if (!call.is_open && !call.is_writing) {
    calls_.erase(call.place);
  } else if (ok && (call.watches || event.kind == Event::kAccepted)) {
    Answer(call);
  }
}

// Tells the caller the status, unless it knows it already.
void Health::Answer(Call& call) {
  if (!call.is_open || call.is_writing || stopped_) return;
  const bool known = call.request.service().empty() || call.request.service() == service_;
  HealthReply reply;
  reply.set_status(!known     ? HealthReply::SERVICE_UNKNOWN
                   : serving_ ? HealthReply::SERVING
                              : HealthReply::NOT_SERVING);
  if (std::exchange(call.told, reply.status()) == reply.status()) return;
  call.is_writing = true;
  if (call.watches) {
    call.writer.Write(reply, &call.written);
  } else if (known) {
    call.responder.Finish(reply, grpc::Status::OK, &call.written);
  } else {
    call.responder.FinishWithError({grpc::NOT_FOUND, "service name unknown"}, &call.written);
  }
}

}  // namespace reaxis::server
