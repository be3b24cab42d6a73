#include "wire/grpc_types.h"

#include <memory>
#include <vector>

#include "core/base/hand_over.h"
#include "core/base/text.h"

namespace reaxis::wire {
namespace {

using Owner = std::shared_ptr<const void>;

// Copying a piece smaller than this costs less than the two allocations that lending it takes.
constexpr std::size_t kSmallestLoan = 1024;
// Copying a message this small costs less than gRPC and the kernel spend on its several pieces.
constexpr Index kLargestFlatMessage = 16 << 10;
constexpr std::size_t kLongestStatusText = 1000;

grpc::Slice ToSlice(const SharedBytes& piece) {
  if (piece.owner == nullptr || piece.bytes.size() < kSmallestLoan) {
    return {piece.bytes.data(), piece.bytes.size()};
  }
  auto* const loan = new Owner(piece.owner);
  NoteHandedOver(loan);
  // gRPC only reads a slice that it sends.
  return {const_cast<std::byte*>(piece.bytes.data()), piece.bytes.size(),
          [](void* owner) {
            NoteTakenOver(owner);
            delete static_cast<Owner*>(owner);
          },
          loan};
}

// Keeps a received message alive while a Rope points into it.
//
// The last reference to a received slice must be dropped inside a call to gRPC. Freeing it returns
// memory to the server's quota, and when that quota is exceeded, gRPC then schedules work on a
// context that only its own calls set up. Destroying a ByteBuffer is such a call, and destroying a
// Slice is not. So the buffer is declared first, and outlives the slices.
struct ReceivedMessage {
  grpc::ByteBuffer buffer;
  std::vector<grpc::Slice> slices;
};

}  // namespace

grpc::ByteBuffer ToGrpc(const Rope& message) {
  if (message.size() <= kLargestFlatMessage) {
    grpc::Slice flat(static_cast<std::size_t>(message.size()));
    // The slice is new, and nobody else sees it yet.
    auto* const room = const_cast<std::uint8_t*>(flat.begin());
    Rope(message).Read(std::as_writable_bytes(std::span(room, flat.size())));
    return {&flat, 1};
  }
  std::vector<grpc::Slice> slices;
  slices.reserve(message.pieces().size());
  for (const SharedBytes& piece : message.pieces()) slices.push_back(ToSlice(piece));
  return {slices.data(), slices.size()};
}

Rope FromGrpc(grpc::ByteBuffer&& message) {
  const auto received = std::make_shared<ReceivedMessage>();
  received->buffer.Swap(&message);
  Rope rope;
  if (!received->buffer.Dump(&received->slices).ok()) return rope;
  for (const grpc::Slice& slice : received->slices) {
    rope.Append(SharedBytes{std::as_bytes(std::span(slice.begin(), slice.size())), received});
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
