// The protocol's enums and shapes, to and from the core's. An enum value is matched by its name,
// so a new dtype or op needs only its line in the .proto.
#pragma once

#include "absl/status/statusor.h"
#include "core/ops/reductions.h"
#include "reaxis/tensor.h"
#include "reaxis/v1/tensor_service.pb.h"

namespace reaxis::wire {

v1::Dtype ToProto(DType dtype);
v1::ReduceOp ToProto(ReduceOp op);
v1::CompareOp ToProto(CompareOp op);

// Each fails on the unspecified value and on one that this build does not know.
absl::StatusOr<DType> FromProto(v1::Dtype dtype);
absl::StatusOr<ReduceOp> FromProto(v1::ReduceOp op);
absl::StatusOr<CompareOp> FromProto(v1::CompareOp op);

// For v1::Tensor and v1::Output.
template <typename Message>
void SetSpec(const TensorSpec& spec, Message& message) {
  message.set_dtype(ToProto(spec.dtype));
  message.mutable_shape()->Add(spec.shape.begin(), spec.shape.end());
}

// The result is one that ByteSize accepts.
template <typename Message>
absl::StatusOr<TensorSpec> GetSpec(const Message& message) {
  const absl::StatusOr<DType> dtype = FromProto(message.dtype());
  if (!dtype.ok()) return dtype.status();
  TensorSpec spec{*dtype, Shape(message.shape().begin(), message.shape().end())};
  if (const absl::StatusOr<Index> size = ByteSize(spec); !size.ok()) return size.status();
  return spec;
}

}  // namespace reaxis::wire
