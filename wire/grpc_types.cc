#include "wire/grpc_types.h"

#include <memory>
#include <vector>

#include "core/base/status.h"

namespace reaxis::wire {
namespace {

using Owner = std::shared_ptr<const void>;

// Below this, a copy costs less than the two allocations that a loan takes.
constexpr std::size_t kSmallestLoan = 1024;
constexpr std::size_t kLongestStatusText = 1000;

grpc::Slice ToSlice(const SharedBytes& piece) {
  if (piece.owner == nullptr || piece.bytes.size() < kSmallestLoan) {
    return {piece.bytes.data(), piece.bytes.size()};
  }
  // gRPC only reads a slice that it sends.
  return {const_cast<std::byte*>(piece.bytes.data()), piece.bytes.size(),
          [](void* owner) { delete static_cast<Owner*>(owner); }, new Owner(piece.owner)};
}

}  // namespace

grpc::ByteBuffer ToGrpc(const Rope& message) {
  std::vector<grpc::Slice> slices;
  slices.reserve(message.pieces().size());
  for (const SharedBytes& piece : message.pieces()) slices.push_back(ToSlice(piece));
  return {slices.data(), slices.size()};
}

Rope FromGrpc(const grpc::ByteBuffer& message) {
  const auto slices = std::make_shared<std::vector<grpc::Slice>>();
  Rope rope;
  if (!message.Dump(slices.get()).ok()) return rope;
  for (const grpc::Slice& slice : *slices) {
    rope.Append(SharedBytes{std::as_bytes(std::span(slice.begin(), slice.size())), slices});
  }
  return rope;
}

grpc::Status ToGrpc(const absl::Status& status) {
  return {static_cast<grpc::StatusCode>(status.code()),
          Printable(FromAbsl(status.message()), kLongestStatusText)};
}

absl::Status FromGrpc(const grpc::Status& status) {
  return {static_cast<absl::StatusCode>(status.error_code()),
          Printable(status.error_message(), kLongestStatusText + 3)};
}

}  // namespace reaxis::wire
