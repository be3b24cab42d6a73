#include "bench/service/kserve_caller.h"

#include <grpcpp/grpcpp.h>
#include <grpcpp/impl/client_unary_call.h>
#include <grpcpp/impl/codegen/proto_utils.h>

#include <thread>
#include <utility>

#include "inference/grpc_service.pb.h"
#include "wire/fields.h"
#include "wire/grpc_types.h"
#include "wire/protocol.h"

namespace reaxis::bench {
namespace {

// The message borrows the matrix, which outlives every call.
grpc::ByteBuffer InferenceOf(const char* model, const Matrix& matrix) {
  inference::ModelInferRequest request;
  request.set_model_name(model);
  auto& input = *request.add_inputs();
  input.set_name("x");
  input.set_datatype("FP32");
  const Shape shape = matrix.input().spec.shape;
  input.mutable_shape()->Add(shape.begin(), shape.end());
  const SharedBytes data{matrix.bytes(), std::make_shared<int>()};
  return wire::ToGrpc(wire::WithBytesField(
      request.SerializeAsString(), inference::ModelInferRequest::kRawInputContentsFieldNumber,
      wire::Rope(data)));
}

}  // namespace

KserveCaller::KserveCaller(const std::string& address) {
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetMaxReceiveMessageSize(-1);
  channel_ = grpc::CreateCustomChannel(address, grpc::InsecureChannelCredentials(), arguments);
}

absl::StatusOr<std::string> KserveCaller::Infer(const char* model, const Matrix& matrix,
                                                std::chrono::milliseconds patience) const {
  using grpc::internal::RpcMethod;
  using Reply = inference::ModelInferResponse;
  const RpcMethod method(wire::MethodPath(wire::Method::kModelInfer), RpcMethod::NORMAL_RPC);
  const auto deadline = std::chrono::system_clock::now() + patience;
  for (int attempt = 0;; ++attempt) {
    grpc::ClientContext context;
    context.set_deadline(deadline);
    Reply reply;
    const grpc::Status status =
        grpc::internal::BlockingUnaryCall<grpc::ByteBuffer, Reply, grpc::ByteBuffer,
                                          google::protobuf::MessageLite>(
            channel_.get(), method, &context, InferenceOf(model, matrix), &reply);
    if (status.ok()) return std::move(*reply.mutable_raw_output_contents(0));
    if (status.error_code() != grpc::RESOURCE_EXHAUSTED) return wire::FromGrpc(status);
    // Only the server's own "busy" is a fair refusal.
    const auto& trailers = context.GetServerTrailingMetadata();
    const auto retryable = trailers.find(wire::kRetryableKey);
    if (retryable == trailers.end() || retryable->second != "true") {
      return absl::InternalError(status.error_message());
    }
    if (attempt == 3) return wire::FromGrpc(status);
    std::this_thread::sleep_for(std::chrono::milliseconds(100 << attempt));
  }
}

}  // namespace reaxis::bench
