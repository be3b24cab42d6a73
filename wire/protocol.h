// The names and sizes on which both ends agree.
#pragma once

#include <string_view>

#include "reaxis/tensor.h"

namespace reaxis::wire {

inline constexpr const char* kServiceName = "reaxis.v1.TensorService";
inline constexpr const char* kKserveServiceName = "inference.GRPCInferenceService";

enum class Method {
  kTransform,
  kTransformStream,
  kDescribe,
  kGetServerInfo,
  kApply,
  // The rest are KServe's.
  kServerLive,
  kServerReady,
  kModelReady,
  kServerMetadata,
  kModelMetadata,
  kModelConfig,
  kModelInfer,
};

inline constexpr Method kMethods[] = {Method::kTransform, Method::kTransformStream,
                                      Method::kDescribe, Method::kGetServerInfo, Method::kApply};
inline constexpr Method kKserveMethods[] = {
    Method::kServerLive,    Method::kServerReady, Method::kModelReady, Method::kServerMetadata,
    Method::kModelMetadata, Method::kModelConfig, Method::kModelInfer};

constexpr const char* MethodPath(Method method) {
  constexpr const char* kPaths[] = {"/reaxis.v1.TensorService/Transform",
                                    "/reaxis.v1.TensorService/TransformStream",
                                    "/reaxis.v1.TensorService/Describe",
                                    "/reaxis.v1.TensorService/GetServerInfo",
                                    "/reaxis.v1.TensorService/Apply",
                                    "/inference.GRPCInferenceService/ServerLive",
                                    "/inference.GRPCInferenceService/ServerReady",
                                    "/inference.GRPCInferenceService/ModelReady",
                                    "/inference.GRPCInferenceService/ServerMetadata",
                                    "/inference.GRPCInferenceService/ModelMetadata",
                                    "/inference.GRPCInferenceService/ModelConfig",
                                    "/inference.GRPCInferenceService/ModelInfer"};
  return kPaths[static_cast<int>(method)];
}

constexpr std::string_view MethodName(Method method) {
  const std::string_view path = MethodPath(method);
  return path.substr(path.rfind('/') + 1);
}

inline constexpr const char* kAuthorizationKey = "authorization";
inline constexpr const char* kRequestIdKey = "x-request-id";
inline constexpr const char* kTraceKey = "traceparent";
inline constexpr const char* kRetryableKey = "reaxis-retryable";

// gRPC's default limit on a received message.
inline constexpr Index kMaxMessageBytes = Index{4} << 20;

// The most that a request may hold beside its inputs' data.
inline constexpr Index kMaxStructureBytes = Index{256} << 10;

// An empty message takes two bytes on the wire, and about 128 once parsed and turned into a step.
inline constexpr Index kStructureExpansion = 64;

// How much data we put in one chunk. Chunks of 64 KiB measured slower, and of 3 MiB no faster.
inline constexpr Index kChunkBytes = Index{1} << 20;

}  // namespace reaxis::wire
