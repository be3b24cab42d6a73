#include "client/cli/commands.h"

#include <algorithm>
#include <set>

#include "absl/strings/strip.h"
#include "client/cli/completion.h"
#include "client/cli/destination.h"
#include "client/cli/each.h"
#include "client/cli/info.h"
#include "client/cli/inputs.h"
#include "client/cli/labeller.h"
#include "client/cli/rule_listing.h"
#include "client/cli/status.h"
#include "client/cli/tasks.h"
#include "client/cli/terminal.h"
#include "core/base/machine.h"
#include "core/base/status.h"
#include "core/formats/json/events.h"
#include "core/ops/chain_text.h"
#include "core/tensor/dtype.h"

namespace reaxis::cli {
namespace {

// A tensor keeps its name. Several results of one are named as the chain names them, and among
// other tensors, or with --name, after both.
absl::Status NameOutputs(const Request& request, const Tasks& tasks, const Task& task,
                         std::span<OutputSpec> outputs) {
  if (task.match != nullptr) return tasks.NameByRule(task, outputs);
  const std::string& name = tasks.NameOf(task);
  const bool several = outputs.size() > 1;
  if (tasks.all().size() > 1 || (!name.empty() && (!several || !request.name.empty()))) {
    for (OutputSpec& output : outputs) output.name = several ? Cat(name, ".", output.name) : name;
  }
  return absl::OkStatus();
}

absl::Status Transform(const Request& request, const Inputs& files, Runner& runner,
                       const Tasks& tasks, const Destination& destination, Contents contents) {
  ProgressBar bar("working", !request.quiet && !destination.streams_to_terminal());
  const auto run = [&](const Task& task, Sink& sink) {
    const RunOptions options = {.progress = contents.jobs[&task - tasks.all().data()].progress};
    return tasks.About(task,
                       runner.Run(tasks.ProgramOf(task), tasks.InputsOf(task), sink, options));
  };
  std::set<std::string> noted;
  Labeller labeller(request, files, runner, destination.format, contents.jobs);
  contents.jobs.reserve(tasks.all().size());
  for (const Task& task : tasks.all()) {
    Job& job = contents.jobs.emplace_back(Job{.member = task.member, .role = tasks.RoleOf(task)});
    if (task.kind == Task::kPassOn) {
      job.progress = bar.AddPart(task.member->stored.bytes->size());
      labeller.AddPassedOn();
      continue;
    }
    const std::vector<Input> inputs = tasks.InputsOf(task);
    const auto resolved = runner.Resolve(tasks.ProgramOf(task), inputs);
    if (!resolved.ok()) return tasks.About(task, resolved.status());
    for (const ResolvedStep& step : resolved->steps) {
      if (step.surprises && !request.quiet && noted.insert(step.note).second) Say(step.note);
    }
    job.outputs = resolved->outputs;
    REAXIS_RETURN_IF_ERROR(NameOutputs(request, tasks, task, job.outputs));
    Index read = 0;
    Index written = 0;
    for (const Input& input : inputs) read = SaturatingAdd(read, DataBytes(input.spec));
    for (const OutputSpec& out : job.outputs) written = SaturatingAdd(written, DataBytes(out.spec));
    job.progress = bar.AddPart(std::max(read, written));
    job.run = [&run, &task](Sink& sink) { return run(task, sink); };
    labeller.Add(inputs, *resolved);
  }
  labeller.Finish();
  return Write(contents, destination, request.quiet);
}

std::string ExplanationJson(std::string_view tensor, const Description& description) {
  std::string outputs;
  for (const auto& [name, spec] : description.outputs) {
    outputs += Cat(outputs.empty() ? "" : ",", R"({"name":)", QuoteJson(name), R"(,"dtype":")",
                   spec.dtype, R"(","shape":)", spec.shape, "}");
  }
  return Cat(R"({"name":)", QuoteJson(tensor), R"(,"outputs":[)", outputs, "],",
             CostJson(description), "}\n");
}

// The chunks that the results of a task would be written in, if any.
absl::StatusOr<std::vector<ChunkLayout>> LayOut(const Destination& destination, Contents contents,
                                                const Tasks& tasks, const Task& task,
                                                std::vector<OutputSpec> outputs) {
  const Job& job = contents.jobs.emplace_back(
      Job{.member = task.member, .outputs = std::move(outputs), .role = tasks.RoleOf(task)});
  if (tasks.all().size() == 1) REAXIS_RETURN_IF_ERROR(CheckWriteOptions(contents, destination));
  const Format* format = destination.format;
  if (format == nullptr || format->lay_out == nullptr) return std::vector<ChunkLayout>();
  return format->lay_out(contents, job);
}

absl::Status Explain(const Request& request, Runner& runner, const Tasks& tasks,
                     const Destination& destination, const Contents& contents, bool json) {
  const Access sink = destination.access();
  if (!request.rules.empty()) return ListRules(runner, tasks, sink, json);
  std::string_view gap;
  for (const Task& task : tasks.all()) {
    auto description = runner.Describe(tasks.ProgramOf(task), tasks.InputsOf(task), sink);
    if (!description.ok()) return tasks.About(task, description.status());
    REAXIS_ASSIGN_OR_RETURN(const std::vector<ChunkLayout> chunks,
                            LayOut(destination, contents, tasks, task, description->outputs));
    if (!chunks.empty()) {
      description = runner.Describe(tasks.ProgramOf(task), tasks.InputsOf(task), sink, chunks);
    }
    if (!description.ok()) return tasks.About(task, description.status());
    REAXIS_RETURN_IF_ERROR(NameOutputs(request, tasks, task, description->outputs));
    const std::string& name = tasks.NameOf(task);
    const std::string heading =
        tasks.all().size() == 1 ? "" : Cat(std::exchange(gap, "\n"), Printable(name, 200), ":\n");
    REAXIS_RETURN_IF_ERROR(Print(json ? ExplanationJson(name, *description)
                                      : heading + PrintableLines(description->plan)));
  }
  return absl::OkStatus();
}

// `results` is how many each tensor will give.
HeaderBudget BudgetFor(const Request& request, Index results) {
  const Index limit = request.engine.memory_limit;
  const Format* format = request.to != nullptr ? request.to : FormatOfExtension(request.output);
  return HeaderBudget(limit > 0 ? limit : UsableMemory() / 2, results,
                      /*to_npz=*/format != nullptr && format->name == "npz");
}

// Several come from a list of values, or from the last step.
Index ResultsOfEachTensor(const Request& request, const Chain& chain) {
  const Statement& last = chain.statements.back();
  if (last.steps.empty()) {
    return std::max<Index>({std::ssize(request.ops), std::ssize(last.sources), 1});
  }
  const Step& step = last.steps.back();
  if (step.name() == "reduce") {
    return std::max<Index>(std::ssize(step.Get<std::vector<std::string>>("op")), 1);
  }
  if (step.name() != "split") return step.name() == "topk" ? 2 : 1;
  return std::clamp<Index>(
      step.Find<Index>("parts").value_or(std::ssize(step.Get<Indices>("sizes"))), 1, kMaxInputs);
}

// Gives a note on what is allowed but is seldom meant.
void NoteDoubts(const Request& request, const Chain& chain) {
  if (const Index limit = request.engine.memory_limit; limit > 0 && limit <= 1024) {
    Say(Cat("--memory-limit is ", limit,
            " bytes, which is very slow; a unit is written as in 256MiB"));
  }
  for (const NamedFile& named : request.with) {
    const auto is_read_by = [&](const Rule& rule) { return Reads(rule.chain, named.name); };
    const bool is_known = request.pipeline.empty() || !request.pipelines.empty();
    if (!request.rules.empty()) {
      if (std::ranges::none_of(request.rules, is_read_by)) {
        Say(Cat("no rule uses @", Printable(named.name)));
      }
    } else if (request.has_chain() && is_known && !Reads(chain, named.name)) {
      Say(Cat("the chain does not use @", Printable(named.name)));
    }
  }
}

// Makes the text of a pipeline of that folder the request's chain.
absl::StatusOr<PipelineFolder> OpenPipelines(Request& request) {
  if (request.pipelines.empty()) return PipelineFolder();
  REAXIS_ASSIGN_OR_RETURN(PipelineFolder folder, PipelineFolder::Load(request.pipelines));
  if (!request.pipeline.empty()) {
    REAXIS_ASSIGN_OR_RETURN(request.text, folder.Find(request.pipeline));
  }
  return folder;
}

absl::Status RunChains(Request request) {
  const auto start = std::chrono::steady_clock::now();
  const bool explain = request.command == Command::kExplain;
  // For explain, --json is the form of the explanation, not of the results.
  const bool explain_json = explain && std::exchange(request.json, false);
  // Reading a large text takes long, so the chain and the server's options are checked first.
  REAXIS_ASSIGN_OR_RETURN(PipelineFolder folder, OpenPipelines(request));
  REAXIS_ASSIGN_OR_RETURN(const Chain chain, ParseChain(request.has_chain() ? request.text : ""));
  std::unique_ptr<Client> client;
  if (!request.client.addresses.empty()) {
    REAXIS_ASSIGN_OR_RETURN(client, Client::Create(request.client));
  }

  SpoolSpace space(request.engine.spill_dir, request.engine.spill_limit);
  HeaderBudget budget = BudgetFor(request, ResultsOfEachTensor(request, chain));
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
    REAXIS_ASSIGN_OR_RETURN(
        inputs.batch,
        RunOnEach(request, chain, inputs, std::exchange(client, nullptr), space, budget.left()));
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
  Runner runner(std::move(client), engine);
  Contents contents{{}, origin, space, request.write};
  contents.options.memory_limit = engine.memory_limit;
  absl::Status status =
      explain ? Explain(request, runner, tasks, destination, contents, explain_json)
              : Transform(request, inputs, runner, tasks, destination, std::move(contents));
  if (request.timings) Say(runner.TimingsText(std::chrono::steady_clock::now() - start));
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
