// One run of a chain on a server, over however many attempts it takes.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "client/cpp/connection.h"
#include "client/cpp/packer.h"
#include "wire/protocol.h"
#include "wire/reply.h"

namespace reaxis::client {

// Says for each input whether it holds the axes of a permute(@p), which must travel in the request.
// The chain is parsed only if some input could be that. Otherwise the server alone parses it.
absl::StatusOr<std::vector<bool>> FindAxes(std::string_view chain, std::span<const Input> inputs);

// The arguments of the constructor must outlive it.
class Transform {
 public:
  Transform(Packer& packer, std::span<const Input> inputs, Sink& sink, const RunOptions& options)
      : packer_(packer), inputs_(inputs), sink_(sink), options_(options) {}

  // Checks the inputs, chooses the method, and reads the data that goes inline. Call once, first.
  absl::Status Prepare(std::string_view chain);
  wire::Method method() const { return method_; }

  absl::Status Attempt(Call& call);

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
  Buffer staging_;  // For a sink that is not memory.
  double moved_bytes_ = 0;
  double total_bytes_ = 0;
};

}  // namespace reaxis::client
