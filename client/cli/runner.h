#pragma once

#include <memory>
#include <set>
#include <span>
#include <string>

#include "client/cli/timings.h"
#include "core/exec/executor.h"
#include "reaxis/client.h"

namespace reaxis::cli {

// A chain, and the text that a server is sent for it.
struct Program {
  Chain chain;
  std::string text;
  std::string pipeline;  // In place of both, the name of a chain that only the server knows.
};

// Says the notes on surprising steps that are not yet among those `said`.
void SaySurprises(const ResolvedChain& resolved, std::set<std::string>& said);

// Runs chains that are already parsed, in this process or on a server. Safe across threads.
class Runner {
 public:
  // With a null `client` they run here. The options also hold for chunks on their way to and from
  // a server. `timings` must outlive it.
  Runner(std::unique_ptr<Client> client, const EngineOptions& options, Timings& timings);

  // What a program gives for these inputs. This finds every mistake in it. Where only the server
  // can tell, because it holds the chain or a tensor, the result has nothing but the outputs.
  absl::StatusOr<ResolvedChain> Resolve(const Program& program, std::span<const Input> inputs);

  absl::StatusOr<Description> Describe(const Program& program, std::span<const Input> inputs,
                                       Access sink,
                                       std::span<const ChunkLayout> output_chunks = {});
  // `result_bytes` may be 0 for unknown. It only helps to choose the cheapest kind of call.
  absl::Status Run(const Program& program, std::span<const Input> inputs, Sink& sink,
                   const RunOptions& options, Index result_bytes = 0);

 private:
  std::unique_ptr<Client> client_;
  Executor executor_;
  Timings& timings_;
};

}  // namespace reaxis::cli
