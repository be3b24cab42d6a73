// Converts gRPC's buffers and statuses to and from ours.
#pragma once

#include <grpcpp/support/byte_buffer.h>
#include <grpcpp/support/status.h>

#include "absl/status/status.h"
#include "wire/rope.h"

namespace reaxis::wire {

// Borrows each large piece that has an owner, for as long as gRPC needs it, and copies the rest.
grpc::ByteBuffer ToGrpc(const Rope& message);

// Takes the message over and copies nothing. The rope and its parts may be dropped on any thread.
Rope FromGrpc(grpc::ByteBuffer&& message);

// The text is made printable, and cut to under 1 KiB.
grpc::Status ToGrpc(const absl::Status& status);
absl::Status FromGrpc(const grpc::Status& status);

}  // namespace reaxis::wire
