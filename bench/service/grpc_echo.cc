// Makes the calls that gRPC's generator writes for `rpc Echo(BytesValue) returns (BytesValue)`.

#include <google/protobuf/wrappers.pb.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/impl/client_unary_call.h>
#include <grpcpp/impl/codegen/proto_utils.h>
#include <grpcpp/impl/service_type.h>
#include <grpcpp/support/method_handler.h>

#include <cstdio>
#include <cstdlib>

#include "bench/service/peers.h"
#include "core/base/status.h"

namespace reaxis::bench {
namespace {

using google::protobuf::BytesValue;
using google::protobuf::MessageLite;
using grpc::internal::RpcMethod;

constexpr const char* kPath = "/Peer/Echo";

class EchoService final : public grpc::Service {
 public:
  EchoService() {
    using Handler = grpc::internal::RpcMethodHandler<EchoService, BytesValue, BytesValue,
                                                     MessageLite, MessageLite>;
    const auto echo = [](EchoService*, grpc::ServerContext*, const BytesValue* request,
                         BytesValue* reply) {
      *reply = *request;
      return grpc::Status::OK;
    };
    AddMethod(new grpc::internal::RpcServiceMethod(kPath, RpcMethod::NORMAL_RPC,
                                                   new Handler(echo, this)));
  }
};

}  // namespace

void ServeGrpcEcho() {
  EchoService service;
  int port = 0;
  grpc::ServerBuilder builder;
  builder.AddListeningPort("127.0.0.1:0", grpc::InsecureServerCredentials(), &port);
  const auto server = builder.RegisterService(&service).BuildAndStart();
  std::printf("%d\n", port);
  std::fflush(stdout);
  server->Wait();
  std::abort();
}

std::function<void()> GrpcEcho(int port, std::span<const std::byte> payload) {
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  const std::shared_ptr<grpc::Channel> channel = grpc::CreateCustomChannel(
      Cat("127.0.0.1:", port), grpc::InsecureChannelCredentials(), arguments);
  return [channel, payload, method = RpcMethod(kPath, RpcMethod::NORMAL_RPC, channel)] {
    BytesValue request;
    BytesValue reply;
    request.set_value(reinterpret_cast<const char*>(payload.data()), payload.size());
    grpc::ClientContext context;
    const grpc::Status status =
        grpc::internal::BlockingUnaryCall<BytesValue, BytesValue, MessageLite, MessageLite>(
            channel.get(), method, &context, request, &reply);
    REAXIS_CHECK(status.ok() && reply.value().size() == payload.size());
  };
}

}  // namespace reaxis::bench
