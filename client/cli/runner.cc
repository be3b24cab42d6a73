#include "client/cli/runner.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "client/cli/chunk_streams.h"
#include "client/cli/labels/axis_numbers.h"
#include "client/cli/terminal.h"
#include "core/base/status.h"
#include "core/exec/inputs.h"
#include "core/images/images.h"
#include "core/io/chunked.h"
#include "core/ops/chain_text.h"

namespace reaxis::cli {
namespace {

absl::StatusOr<ResolvedChain> ResolveHere(const Chain& chain, std::span<const Input> inputs) {
  std::vector<InputSpec> specs;
  for (const Input& input : inputs) {
    REAXIS_ASSIGN_OR_RETURN(specs.emplace_back(), SpecOf(chain, input));
  }
  return Resolve(chain, specs);
}

// Only a server can tell whether it holds a tensor that the inputs lack.
bool LacksInput(const absl::Status& status) {
  return absl::StrContains(status.message(), "unknown input");
}

absl::StatusOr<std::string> TextToSend(const Program& program, std::span<const Input> inputs) {
  const auto lacks_names = [](const Input& each) { return each.axis_names.empty(); };
  if (!program.pipeline.empty() || std::ranges::all_of(inputs, lacks_names)) return program.text;
  REAXIS_ASSIGN_OR_RETURN(const Chain chain, ParseChain(program.text));
  const absl::StatusOr<ResolvedChain> resolved = ResolveHere(chain, inputs);
  if (resolved.ok()) return WithAxisNumbers(program.text, *resolved);
  if (LacksInput(resolved.status())) return program.text;
  return resolved.status();
}

}  // namespace

void SaySurprises(const ResolvedChain& resolved, std::set<std::string>& said) {
  for (const ResolvedStep& step : resolved.steps) {
    if (step.surprises && said.insert(step.note).second) Say(step.note);
  }
}

Runner::Runner(std::unique_ptr<Client> client, const EngineOptions& options, Timings& timings)
    : client_(std::move(client)), executor_(options), timings_(timings) {}

absl::StatusOr<ResolvedChain> Runner::Resolve(const Program& program,
                                              std::span<const Input> inputs) {
  if (program.pipeline.empty()) {
    absl::StatusOr<ResolvedChain> resolved = ResolveHere(program.chain, inputs);
    if (!client_ || !LacksInput(resolved.status())) return resolved;
  }
  REAXIS_ASSIGN_OR_RETURN(Description description, Describe(program, inputs, Access::kSequential));
  return ResolvedChain{.outputs = std::move(description.outputs)};
}

absl::StatusOr<Description> Runner::Describe(const Program& program, std::span<const Input> inputs,
                                             Access sink,
                                             std::span<const ChunkLayout> output_chunks) {
  if (client_) {
    REAXIS_ASSIGN_OR_RETURN(const std::string text, TextToSend(program, inputs));
    return client_->DescribeCall({text, program.pipeline}, AsEncoded(inputs));
  }
  REAXIS_ASSIGN_OR_RETURN(
      const Plan plan,
      Executor::MakePlan(program.chain, inputs, sink, executor_.limits(), {}, output_chunks));
  return reaxis::Describe(program.chain, plan);
}

absl::Status Runner::Run(const Program& program, std::span<const Input> inputs, Sink& sink,
                         const RunOptions& options, Index result_bytes) {
  const Timings::Clock::time_point start = Timings::Clock::now();
  if (client_) {
    REAXIS_ASSIGN_OR_RETURN(std::string text, TextToSend(program, inputs));
    CallReport report;
    const RemoteCall call{.chain = std::move(text),
                          .pipeline = program.pipeline,
                          .report = &report,
                          .result_bytes = result_bytes};
    absl::Status status = RunWithStreams(executor_, AsEncoded(inputs), sink,
                                         [&](std::span<const Input> sent, Sink& taker) {
                                           return client_->RunCall(call, sent, taker, options);
                                         });
    timings_.AddCall(start, report);
    return status;
  }
  REAXIS_ASSIGN_OR_RETURN(
      const Plan plan, Executor::MakePlan(program.chain, inputs, sink.access(), executor_.limits(),
                                          {}, ChunksOf(sink)));
  absl::Status status = executor_.Run(plan, inputs, sink, options);
  timings_.AddRun(start);
  return status;
}

}  // namespace reaxis::cli
