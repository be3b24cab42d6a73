#include "client/cli/runner.h"

#include "client/cli/chunk_streams.h"
#include "core/base/status.h"
#include "core/exec/inputs.h"
#include "core/images/images.h"
#include "core/io/chunked.h"

namespace reaxis::cli {

absl::StatusOr<ResolvedChain> ResolveFor(const Chain& chain, std::span<const Input> inputs) {
  std::vector<InputSpec> specs;
  for (const Input& input : inputs) {
    REAXIS_ASSIGN_OR_RETURN(specs.emplace_back(), SpecOf(chain, input));
  }
  return Resolve(chain, specs);
}

Runner::Runner(std::unique_ptr<Client> client, const EngineOptions& options)
    : client_(std::move(client)), executor_(std::make_unique<Executor>(options)) {}

absl::StatusOr<Description> Runner::Describe(const Program& program, std::span<const Input> inputs,
                                             Access sink,
                                             std::span<const ChunkLayout> output_chunks) {
  if (client_) return client_->Describe(program.text, AsEncoded(inputs), sink);
  REAXIS_ASSIGN_OR_RETURN(
      const Plan plan,
      Executor::MakePlan(program.chain, inputs, sink, executor_->limits(), {}, output_chunks));
  return reaxis::Describe(program.chain, plan);
}

absl::Status Runner::Run(const Program& program, std::span<const Input> inputs, Sink& sink,
                         const RunOptions& options) {
  if (client_) {
    return RunWithStreams(*executor_, AsEncoded(inputs), sink, [&](std::span<const Input> sent, Sink& taker) {
      return client_->Run(program.text, sent, taker, options);
    });
  }
  REAXIS_ASSIGN_OR_RETURN(
      const Plan plan, Executor::MakePlan(program.chain, inputs, sink.access(), executor_->limits(),
                                          {}, ChunksOf(sink)));
  return executor_->Run(plan, inputs, sink, options);
}

}  // namespace reaxis::cli
