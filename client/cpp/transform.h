// One run of a chain on a server, over however many attempts it takes.
#pragma once

#include <span>
#include <vector>

#include "client/cpp/connection.h"
#include "client/cpp/packer.h"
#include "wire/protocol.h"
#include "wire/reply.h"

namespace reaxis::client {

// Says for each input whether it may hold the axes of a permute(@p), which must travel in the
// request. A chain is parsed only if some input could be that. Otherwise the server alone parses
// it.
absl::StatusOr<std::vector<bool>> FindAxes(const RemoteCall& call, std::span<const Input> inputs);

// The arguments of the constructor must outlive it.
class Transform {
 public:
  Transform(Packer& packer, std::span<const Input> inputs, Sink& sink, const RunOptions& options)
      : packer_(packer), inputs_(inputs), sink_(sink), options_(options) {}

  // Checks the inputs, chooses the method, and reads the data that goes inline. Call once, first.
  absl::Status Prepare(const RemoteCall& call);
  wire::Method method() const { return method_; }

  absl::Status Attempt(Call& call);

  // Where the method is Transform, the request may go to Apply instead, and this takes the reply.
  const wire::Rope& request() const { return request_; }
  absl::Status TakeWholeReply(wire::Rope message);

  // Known once an attempt has succeeded.
  const wire::Summary& summary() const { return summary_; }

  // This turns false once a sequential store has been streamed or a sequential sink written to.
  bool can_restart() const { return can_restart_; }

 private:
  absl::Status ReadHeader(Call& call);
  absl::Status Upload(Call& call, int input);
  absl::Status Download(Call& call);
  absl::Status Deliver(wire::OutputChunk chunk);
  void Advance(Index bytes);

  Packer& packer_;
  const std::span<const Input> inputs_;
  Sink& sink_;
  const RunOptions& options_;

  Loan loan_;  // Declared before the request, which borrows from it.
  wire::Method method_{};
  wire::Rope request_;
  std::vector<int> streamed_;
  bool can_restart_ = true;

  std::vector<OutputSpec> outputs_;
  wire::Summary summary_;
  Buffer staging_;  // For a sink that is not memory.
  double moved_bytes_ = 0;
  double total_bytes_ = 0;
};

}  // namespace reaxis::client
