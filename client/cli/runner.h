#pragma once

#include <memory>
#include <span>
#include <string>

#include "client/cli/request.h"
#include "core/exec/executor.h"

namespace reaxis::cli {

// A chain, and the text that a server is sent for it.
struct Program {
  Chain chain;
  std::string text;
};

// What a chain gives for these inputs. This finds every mistake in it, and needs no plan.
absl::StatusOr<ResolvedChain> ResolveFor(const Chain& chain, std::span<const Input> inputs);

// Runs chains that are already parsed, in this process or on a server.
class Runner {
 public:
  // With a null `client` they run here. The options also hold for chunks on their way to and from
  // a server.
  Runner(std::unique_ptr<Client> client, const EngineOptions& options);

  absl::StatusOr<Description> Describe(const Program& program, std::span<const Input> inputs,
                                       Access sink,
                                       std::span<const ChunkLayout> output_chunks = {});
  absl::Status Run(const Program& program, std::span<const Input> inputs, Sink& sink,
                   const RunOptions& options);

 private:
  std::unique_ptr<Client> client_;
  std::unique_ptr<Executor> executor_;
};

}  // namespace reaxis::cli
