#include "server/transport/grpc_stream.h"

#include <grpc/grpc.h>

#include <utility>

#include "core/base/text.h"
#include "wire/grpc_types.h"

namespace reaxis::server {

GrpcStream::GrpcStream(grpc::ServerContext& context, RawStream& raw, OversizeGuard& guard,
                       const MessageLimit& limit)
    : context_(context),
      raw_(raw),
      limit_(limit),
      peer_(context.peer()),
      guarded_(guard, peer_, limit.bytes, [this] { EndAsOversized(); }) {}

grpc::Status GrpcStream::Finish(const absl::Status& status) {
  if (status.ok()) guarded_.NoteSuccess();
  return wire::ToGrpc(status);
}

std::string_view GrpcStream::Metadata(const char* key) const {
  const auto found = context_.client_metadata().find(key);
  if (found == context_.client_metadata().end()) return {};
  return {found->second.data(), found->second.size()};
}

void GrpcStream::AddHeader(const char* key, const std::string& value) {
  context_.AddInitialMetadata(key, value);
}

void GrpcStream::AddTrailer(const char* key, const std::string& value) {
  context_.AddTrailingMetadata(key, value);
}

std::optional<wire::Rope> GrpcStream::Read() {
  grpc::ByteBuffer message;
  guarded_.BeginRead();
  const bool got = raw_.Read(&message);
  guarded_.EndRead(got ? static_cast<Index>(message.Length()) : 0);
  if (!got) {
    asks_from_ = Clock::time_point();
    return std::nullopt;
  }
  if (std::cmp_greater(message.Length(), limit_.bytes)) {
    oversized_ = true;
    return std::nullopt;
  }
  return wire::FromGrpc(std::move(message));
}

bool GrpcStream::Write(const wire::Rope& message, Flush flush) {
  // gRPC never completes a write that it is told to hold back, if the headers are still unsent.
  if (!std::exchange(has_written_, true) && flush == Flush::kWithNext) raw_.SendInitialMetadata();
  grpc::WriteOptions options;
  if (flush == Flush::kWithNext) options.set_buffer_hint();
  if (flush == Flush::kWithStatus) options.set_last_message();
  const bool written = raw_.Write(wire::ToGrpc(message), options);
  if (!written) asks_from_ = Clock::time_point();
  return written;
}

absl::Status GrpcStream::Ended() const {
  if (oversized_) return absl::ResourceExhaustedError(OversizedText());
  if (std::chrono::system_clock::now() >= context_.deadline()) {
    return absl::DeadlineExceededError("the caller's deadline has passed");
  }
  if (Clock::now() < asks_from_.load()) return absl::OkStatus();
  return context_.IsCancelled() ? absl::CancelledError("the call was cancelled") : absl::OkStatus();
}

std::string GrpcStream::OversizedText() const {
  return Cat("a message is larger than the limit of ", FormatBytes(limit_.bytes), limit_.advice);
}

// Only gRPC's C interface can end a blocked read with a status other than CANCELLED.
void GrpcStream::EndAsOversized() {
  oversized_ = true;
  grpc_call_cancel_with_status(context_.c_call(), GRPC_STATUS_RESOURCE_EXHAUSTED,
                               OversizedText().c_str(), nullptr);
}

}  // namespace reaxis::server
