// A Stream over one of gRPC's synchronous calls.
#pragma once

#include <grpcpp/server_context.h>
#include <grpcpp/support/byte_buffer.h>
#include <grpcpp/support/sync_stream.h>

#include <atomic>
#include <string>

#include "server/stream.h"
#include "server/transport/oversize_guard.h"

namespace reaxis::server {

using RawStream = grpc::ServerReaderWriter<grpc::ByteBuffer, grpc::ByteBuffer>;

// The largest message that a method takes.
struct MessageLimit {
  Index bytes = 0;
  std::string advice;  // For the caller of a larger one.
};

class GrpcStream final : public Stream {
 public:
  GrpcStream(grpc::ServerContext& context, RawStream& raw, OversizeGuard& guard,
             const MessageLimit& limit);

  // Takes the call's outcome, and returns what gRPC should send.
  grpc::Status Finish(const absl::Status& status);

  std::string_view Metadata(const char* key) const override;
  std::string Peer() const override { return peer_; }
  void AddHeader(const char* key, const std::string& value) override;
  void AddTrailer(const char* key, const std::string& value) override;
  std::optional<wire::Rope> Read() override;
  bool Write(const wire::Rope& message, Flush flush) override;
  Index ArrivedDuringRead() const override { return guarded_.arrived(); }
  absl::Status Ended() const override;
  void Cancel() override { context_.TryCancel(); }

 private:
  std::string OversizedText() const;
  void EndAsOversized();

  grpc::ServerContext& context_;
  RawStream& raw_;
  const MessageLimit& limit_;
  const std::string peer_;
  bool has_written_ = false;
  std::atomic<bool> oversized_ = false;
  // Asking gRPC whether a call is cancelled takes a system call, and longer than a small job does.
  // So it is not asked in a call's first millisecond, unless a read or a write has failed.
  std::atomic<Clock::time_point> asks_from_ = Clock::now() + std::chrono::milliseconds(1);
  OversizeGuard::Call guarded_;  // Last, because the guard uses the others while this lives.
};

}  // namespace reaxis::server
