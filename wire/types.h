// The protocol's dtypes and shapes, to and from the core's. A dtype is matched by its name,
// so a new one needs only its line in the .proto.
#pragma once

#include <string_view>

#include "absl/status/statusor.h"
#include "reaxis/tensor.h"
#include "reaxis/v1/tensor_service.pb.h"

namespace reaxis::wire {

v1::Dtype ToProto(DType dtype);

// Fails on the unspecified value and on one that this build does not know.
absl::StatusOr<DType> FromProto(v1::Dtype dtype);

// The error for such a value of any enum.
absl::Status UnknownValue(std::string_view field, int number,
                          const google::protobuf::EnumDescriptor& values);

// For any message that has a dtype and a shape.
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
