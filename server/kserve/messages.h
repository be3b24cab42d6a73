// Decodes the request of ModelInfer, and encodes its reply.
#pragma once

#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "inference/grpc_service.pb.h"
#include "wire/request.h"

namespace reaxis::server::kserve {

struct Inference {
  inference::ModelInferRequest fields;  // All but the inputs' data.
  wire::Request request;                // With the inputs, and no program.
  bool borrows_message = false;
};

// Takes any bytes. The inputs of a message of up to 4 MiB are copied into buffers of `pool`, and
// those of a larger one are read where they lie. Unknown fields are passed over, as the protocol's
// other servers do.
absl::StatusOr<Inference> DecodeInference(wire::Rope message, BufferPool& pool);

// The positions in `outputs` of those that the request asks for, in its order. Fails on one that
// does not exist, or whose dtype the protocol lacks.
absl::StatusOr<std::vector<int>> SelectOutputs(const inference::ModelInferRequest& request,
                                               std::span<const OutputSpec> outputs);

// Adds the selected results to `reply`, as raw contents. Borrows their data.
wire::Rope EncodeResults(inference::ModelInferResponse reply, std::span<const Tensor> results,
                         std::span<const int> selected);

absl::Status NoSharedMemory();

}  // namespace reaxis::server::kserve
