#include "client/cli/runner.h"

#include "core/base/status.h"
#include "core/exec/inputs.h"
#include "core/images/images.h"

namespace reaxis::cli {

absl::StatusOr<ResolvedChain> ResolveFor(const Chain& chain, std::span<const Input> inputs) {
  std::vector<InputSpec> specs;
  for (const Input& input : inputs) {
    REAXIS_ASSIGN_OR_RETURN(specs.emplace_back(), SpecOf(chain, input));
  }
  return Resolve(chain, specs);
}

Runner::Runner(std::unique_ptr<Client> client, const EngineOptions& options)
    : client_(std::move(client)),
      executor_(client_ ? nullptr : std::make_unique<Executor>(options)) {}

absl::StatusOr<Description> Runner::Describe(const Program& program, std::span<const Input> inputs,
                                             Access sink) {
  if (client_) return client_->Describe(program.text, AsEncoded(inputs), sink);
  REAXIS_ASSIGN_OR_RETURN(const Plan plan,
                          Executor::MakePlan(program.chain, inputs, sink, executor_->limits()));
  return reaxis::Describe(program.chain, plan);
}

absl::Status Runner::Run(const Program& program, std::span<const Input> inputs, Sink& sink,
                         const RunOptions& options) {
  if (client_) return client_->Run(program.text, AsEncoded(inputs), sink, options);
  REAXIS_ASSIGN_OR_RETURN(const Plan plan, Executor::MakePlan(program.chain, inputs, sink.access(),
                                                              executor_->limits()));
  return executor_->Run(plan, inputs, sink, options);
}

}  // namespace reaxis::cli
