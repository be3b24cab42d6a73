#pragma once

#include <chrono>
#include <memory>
#include <mutex>
#include <span>
#include <string>

#include "client/cli/request.h"
#include "core/exec/executor.h"

namespace reaxis::cli {

// A chain, and the text that a server is sent for it.
struct Program {
  Chain chain;
  std::string text;
  std::string pipeline;  // In place of both, the name of a chain that only the server knows.
};

// Runs chains that are already parsed, in this process or on a server. Safe across threads.
class Runner {
 public:
  // With a null `client` they run here. The options also hold for chunks on their way to and from
  // a server.
  Runner(std::unique_ptr<Client> client, const EngineOptions& options);

  // What a program gives for these inputs. This finds every mistake in it. Where only the server
  // can tell, because it holds the chain or a tensor, the result has nothing but the outputs.
  absl::StatusOr<ResolvedChain> Resolve(const Program& program, std::span<const Input> inputs);

  absl::StatusOr<Description> Describe(const Program& program, std::span<const Input> inputs,
                                       Access sink,
                                       std::span<const ChunkLayout> output_chunks = {});
  absl::Status Run(const Program& program, std::span<const Input> inputs, Sink& sink,
                   const RunOptions& options);

  // For --timings: where the time of all the runs went. `total` is that of the whole command.
  std::string TimingsText(std::chrono::nanoseconds total) const;

 private:
  absl::Status RunUntimed(const Program& program, std::span<const Input> inputs, Sink& sink,
                          const RunOptions& options);

  std::unique_ptr<Client> client_;
  std::unique_ptr<Executor> executor_;
  mutable std::mutex timings_mutex_;  // Guards the rest.
  Index runs_ = 0;
  std::chrono::nanoseconds running_{0};
  CallTimings on_server_;
  std::string request_id_;  // Of the last call.
};

}  // namespace reaxis::cli
