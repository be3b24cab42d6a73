// The adapter for the protocol KServe v2, inference.GRPCInferenceService. Each pipeline is a model.
#pragma once

#include "absl/status/status.h"
#include "server/job_runner.h"
#include "server/stream.h"
#include "wire/protocol.h"

namespace reaxis::server::kserve {

// These are refused with NoSharedMemory. gRPC refuses the rest of Triton's methods by itself.
inline constexpr const char* kSharedMemoryPaths[] = {
    "/inference.GRPCInferenceService/SystemSharedMemoryStatus",
    "/inference.GRPCInferenceService/SystemSharedMemoryRegister",
    "/inference.GRPCInferenceService/SystemSharedMemoryUnregister",
    "/inference.GRPCInferenceService/CudaSharedMemoryStatus",
    "/inference.GRPCInferenceService/CudaSharedMemoryRegister",
    "/inference.GRPCInferenceService/CudaSharedMemoryUnregister"};

// Serves one call from its start to its end.
absl::Status ServeCall(JobRunner& runner, wire::Method method, Stream& stream);

}  // namespace reaxis::server::kserve
