#include "client/cli/commands.h"

#include <algorithm>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "client/cli/destination.h"
#include "client/cli/each.h"
#include "client/cli/inputs.h"
#include "client/cli/show/explain.h"
#include "client/cli/show/info.h"
#include "client/cli/show/status.h"
#include "client/cli/syntax/completion.h"
#include "client/cli/syntax/suggestions.h"
#include "client/cli/tasks.h"
#include "client/cli/terminal.h"
#include "client/cli/transform.h"
#include "core/base/machine.h"
#include "core/base/status.h"
#include "core/ops/chain_text.h"
#include "core/ops/names.h"

namespace reaxis::cli {
namespace {

// `results` is how many each tensor will give.
HeaderBudget BudgetFor(const Request& request, Index results) {
  const Index limit = request.engine.memory_limit;
  const Format* format = request.to != nullptr ? request.to : FormatOfExtension(request.output);
  return HeaderBudget(limit > 0 ? limit : UsableMemory() / 2, results,
                      /*to_npz=*/format != nullptr && format->name == "npz");
}

// Gives a note on what is allowed but is seldom meant.
void NoteDoubts(const Request& request, const Chain& chain) {
  if (const Index limit = request.engine.memory_limit; limit > 0 && limit <= 1024) {
    Say(Cat("--memory-limit is ", limit,
            " bytes, which is very slow; a unit is written as in 256MiB"));
  }
  for (const NamedFile& named : request.with) {
    const auto is_read_by = [&](const Rule& rule) { return Reads(rule.chain, named.name); };
    if (!request.rules.empty()) {
      if (std::ranges::none_of(request.rules, is_read_by)) {
        Say(Cat("no rule uses @", Printable(named.name)));
      }
    } else if (request.has_chain() && request.pipeline.empty() && !Reads(chain, named.name)) {
      Say(Cat("the chain does not use @", Printable(named.name)));
    }
  }
}

// A pipeline of that folder becomes the request's chain. A name that is left is the server's.
absl::StatusOr<PipelineFolder> OpenPipelines(Request& request) {
  if (request.pipelines.empty()) return PipelineFolder();
  REAXIS_ASSIGN_OR_RETURN(PipelineFolder folder, PipelineFolder::Load(request.pipelines));
  if (!request.pipeline.empty()) {
    REAXIS_ASSIGN_OR_RETURN(request.text, folder.Find(std::exchange(request.pipeline, "")));
  }
  return folder;
}

absl::StatusOr<Chain> ParseChainOf(const Request& request) {
  absl::StatusOr<Chain> chain = ParseChain(request.has_chain() ? request.text : "");
  if (chain.ok() || absl::StrContains(chain.status().message(), "did you mean")) return chain;
  const std::string advice = AdviceOnChain(request);
  if (advice.empty()) return chain;
  return Invalid(Quoted(request.text, 200), " is no chain", advice);
}

absl::Status RunChains(Request request) {
  Timings timings;
  const bool explain = request.command == Command::kExplain;
  // For explain, --json is the form of the explanation, not of the results.
  const bool explain_json = explain && std::exchange(request.json, false);
  // Reading a large text takes long, so the chain and the server's options are checked first.
  REAXIS_ASSIGN_OR_RETURN(PipelineFolder folder, OpenPipelines(request));
  REAXIS_ASSIGN_OR_RETURN(const Chain chain, ParseChainOf(request));
  std::unique_ptr<Client> client;
  if (!request.client.addresses.empty()) {
    REAXIS_ASSIGN_OR_RETURN(client, Client::Create(request.client));
  }

  SpoolSpace space(request.engine.spill_dir, request.engine.spill_limit);
  const auto results =
      std::max<Index>({std::ssize(OutputNames(chain)), std::ssize(request.ops), 1});
  HeaderBudget budget = BudgetFor(request, results);
  REAXIS_ASSIGN_OR_RETURN(Inputs inputs, OpenInputs(request, space, budget));
  inputs.folder = std::move(folder);
  const TensorFile& origin = inputs.files[0].contents;
  REAXIS_ASSIGN_OR_RETURN(const Destination destination, ChooseDestination(request, origin));
  const bool carries = !explain && !request.drop_others && destination.format != nullptr &&
                       destination.format->container;
  if (!explain) REAXIS_RETURN_IF_ERROR(CheckNothingIsLost(request, inputs, carries));
  if (!request.quiet) NoteDoubts(request, chain);
  if (request.each) {
    // The batch is here, so no server is needed after this.
    REAXIS_ASSIGN_OR_RETURN(inputs.batch,
                            RunOnEach(request, chain, inputs, std::exchange(client, nullptr), space,
                                      budget.left(), timings));
  }
  // Without -o, explain takes the output to be of the input's format.
  const Format* written =
      explain && destination.format == nullptr ? origin.format : destination.format;
  REAXIS_ASSIGN_OR_RETURN(const Tasks tasks,
                          request.rules.empty()
                              ? Tasks::Make(request, chain, inputs, carries ? written : nullptr)
                              : Tasks::MakeByRules(request, inputs, written, budget));
  EngineOptions engine = request.engine;
  engine.memory_limit = budget.left() - (inputs.batch ? inputs.batch->memory : 0);
  Runner runner(std::move(client), engine, timings);
  Contents contents{{}, origin, space, request.write};
  contents.options.memory_limit = engine.memory_limit;
  absl::Status status =
      explain ? Explain(runner, tasks, destination, contents, explain_json)
              : Transform(request, inputs, runner, tasks, destination, std::move(contents));
  if (request.timings) Say(timings.Text());
  return status;
}

// Neither a header of gRPC nor a place in a chain means much to someone who wrote only options.
absl::Status InTermsOfOptions(const Request& request, const absl::Status& status) {
  if (absl::IsUnauthenticated(status) && request.client.token.empty()) {
    return absl::UnauthenticatedError("this server needs a token; pass --token-file");
  }
  if (request.has_chain() || !request.rules.empty()) return status;
  return {status.code(), absl::StripSuffix(status.message(), " (column 1)")};
}

absl::Status ShowInfo(const Request& request) {
  SpoolSpace space(request.engine.spill_dir, request.engine.spill_limit);
  HeaderBudget budget = BudgetFor(request, /*results=*/0);
  REAXIS_ASSIGN_OR_RETURN(const Inputs inputs, OpenInputs(request, space, budget));
  return PrintInfo(inputs.files[0], request.json);
}

}  // namespace

absl::Status RunCommand(const Request& request) {
  if (request.command == Command::kInfo) return ShowInfo(request);
  if (request.command == Command::kStatus) return ShowStatus(request);
  if (request.command != Command::kCompletion) return InTermsOfOptions(request, RunChains(request));
  REAXIS_ASSIGN_OR_RETURN(const std::string script, CompletionScript(request.text));
  return Print(script);
}

}  // namespace reaxis::cli
