// The names and sizes on which both ends agree.
#pragma once

#include <string_view>

#include "reaxis/tensor.h"

namespace reaxis::wire {

inline constexpr const char* kServiceName = "reaxis.v1.TensorService";

enum class Method { kTransform, kTransformStream, kDescribe, kGetServerInfo };

inline constexpr Method kMethods[] = {Method::kTransform, Method::kTransformStream,
                                      Method::kDescribe, Method::kGetServerInfo};

constexpr const char* MethodPath(Method method) {
  constexpr const char* kPaths[] = {
      "/reaxis.v1.TensorService/Transform", "/reaxis.v1.TensorService/TransformStream",
      "/reaxis.v1.TensorService/Describe", "/reaxis.v1.TensorService/GetServerInfo"};
  return kPaths[static_cast<int>(method)];
}

constexpr std::string_view MethodName(Method method) {
  const std::string_view path = MethodPath(method);
  return path.substr(path.rfind('/') + 1);
}

inline constexpr const char* kAuthorizationKey = "authorization";
inline constexpr const char* kRequestIdKey = "x-request-id";
inline constexpr const char* kRetryableKey = "reaxis-retryable";

// gRPC's default limit on a received message.
inline constexpr Index kMaxMessageBytes = Index{4} << 20;

// The most that a request may hold beside its inputs' data.
inline constexpr Index kMaxStructureBytes = Index{256} << 10;

// How much data we put in one chunk. Chunks of 64 KiB measured slower, and of 3 MiB no faster.
inline constexpr Index kChunkBytes = Index{1} << 20;

}  // namespace reaxis::wire
