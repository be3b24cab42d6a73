#include "client/cli/commands.h"

#include <algorithm>

#include "absl/strings/strip.h"
#include "client/cli/completion.h"
#include "client/cli/destination.h"
#include "client/cli/info.h"
#include "client/cli/inputs.h"
#include "client/cli/tasks.h"
#include "client/cli/terminal.h"
#include "core/base/status.h"
#include "core/formats/json/events.h"
#include "core/ops/chain_text.h"
#include "core/tensor/dtype.h"

namespace reaxis::cli {
namespace {

absl::StatusOr<std::unique_ptr<Transformer>> MakeTransformer(const Request& request) {
  if (request.client.addresses.empty()) return std::make_unique<Engine>(request.engine);
  REAXIS_ASSIGN_OR_RETURN(std::unique_ptr<Transformer> client, Client::Create(request.client));
  return client;
}

absl::Status About(const Task& task, const absl::Status& status) {
  return task.label.empty() ? status : WithContext(task.label, status);
}

// A tensor keeps its name. Several results of one are named after their reductions, and among
// other tensors after both.
absl::StatusOr<Description> Describe(Transformer& transformer, const Task& task, bool alone,
                                     Access sink) {
  auto description = transformer.Describe(task.chain, task.inputs, sink);
  if (!description.ok()) return About(task, description.status());
  const bool several = description->outputs.size() > 1;
  for (OutputSpec& output : description->outputs) {
    if (alone && (several || task.name.empty())) continue;
    output.name = several ? Cat(task.name, ".", output.name) : task.name;
  }
  return description;
}

absl::Status Transform(Transformer& transformer, std::span<const Task> tasks,
                       const Destination& destination, Contents contents, ProgressBar& bar) {
  for (const Task& task : tasks) {
    Job& job = contents.jobs.emplace_back(Job{.member = task.member});
    if (task.inputs.empty()) {
      job.progress = bar.AddPart(task.member->stored.bytes->size());
      continue;
    }
    REAXIS_ASSIGN_OR_RETURN(Description description,
                            Describe(transformer, task, tasks.size() == 1, destination.access()));
    job.outputs = std::move(description.outputs);
    Index read = 0;
    Index written = 0;
    for (const Input& input : task.inputs) read = SaturatingAdd(read, DataBytes(input.spec));
    for (const OutputSpec& out : job.outputs) written = SaturatingAdd(written, DataBytes(out.spec));
    job.run = [&, progress = bar.AddPart(std::max(read, written))](Sink& sink) {
      return About(task, transformer.Run(task.chain, task.inputs, sink, {.progress = progress}));
    };
  }
  return Write(contents, destination);
}

std::string ExplanationJson(const Task& task, const Description& description) {
  std::string outputs;
  for (const auto& [name, spec] : description.outputs) {
    outputs += Cat(outputs.empty() ? "" : ",", R"({"name":)", QuoteJson(name), R"(,"dtype":")",
                   spec.dtype, R"(","shape":)", spec.shape, "}");
  }
  return Cat(R"({"name":)", QuoteJson(task.name), R"(,"outputs":[)", outputs, R"(],"passes":)",
             description.passes, R"(,"bytes_moved":)", description.bytes_moved,
             R"(,"memory_bytes":)", description.memory_bytes, R"(,"spill_bytes":)",
             description.spill_bytes, R"(,"work":)", description.work, R"(,"plan":)",
             QuoteJson(description.plan), "}\n");
}

absl::Status Explain(Transformer& transformer, std::span<const Task> tasks, Access sink,
                     bool json) {
  for (const Task& task : tasks) {
    const bool alone = tasks.size() == 1;
    REAXIS_ASSIGN_OR_RETURN(const Description description,
                            Describe(transformer, task, alone, sink));
    const std::string heading =
        alone ? "" : Cat(&task == tasks.data() ? "" : "\n", Printable(task.name, 200), ":\n");
    REAXIS_RETURN_IF_ERROR(Print(json ? ExplanationJson(task, description)
                                      : heading + PrintableLines(description.plan)));
  }
  return absl::OkStatus();
}

// For what is allowed but is seldom meant.
void NoteDoubts(const Request& request, const Chain& chain) {
  if (const Index limit = request.engine.memory_limit; limit > 0 && limit <= 1024) {
    Say(Cat("--memory-limit is ", limit,
            " bytes, which is very slow; a unit is written as in 256MiB"));
  }
  for (const NamedFile& named : request.with) {
    if (request.has_chain() && !Reads(chain, named.name)) {
      Say(Cat("the chain does not use @", Printable(named.name)));
    }
  }
}

absl::Status RunChains(Request request) {
  const bool explain = request.command == Command::kExplain;
  // There --json is the form of the explanation, not of the results.
  const bool explain_json = explain && std::exchange(request.json, false);
  // Reading a large text takes long, so what can fail sooner does.
  REAXIS_ASSIGN_OR_RETURN(const Chain chain, ParseChain(request.has_chain() ? request.text : ""));
  REAXIS_ASSIGN_OR_RETURN(const auto transformer, MakeTransformer(request));

  SpoolSpace space(request.engine.spill_dir, request.engine.spill_limit);
  REAXIS_ASSIGN_OR_RETURN(const Inputs inputs, OpenInputs(request, space));
  const TensorFile& origin = inputs.files[0].contents;
  REAXIS_ASSIGN_OR_RETURN(const Destination destination, ChooseDestination(request, origin));
  const bool carries = !explain && !request.drop_others && destination.format != nullptr &&
                       destination.format->container;
  if (!explain) REAXIS_RETURN_IF_ERROR(CheckNothingIsLost(request, inputs, carries));
  if (!request.quiet) NoteDoubts(request, chain);
  REAXIS_ASSIGN_OR_RETURN(const std::vector<Task> tasks,
                          MakeTasks(request, inputs, carries ? destination.format : nullptr));
  if (explain) return Explain(*transformer, tasks, destination.access(), explain_json);
  ProgressBar bar("working", !request.quiet && !destination.streams_to_terminal());
  return Transform(*transformer, tasks, destination, {{}, origin, space}, bar);
}

// Neither a header of gRPC nor a place in a chain means much to someone who wrote only options.
absl::Status InTermsOfOptions(const Request& request, const absl::Status& status) {
  if (absl::IsUnauthenticated(status) && request.client.token.empty()) {
    return absl::UnauthenticatedError("this server needs a token; pass --token-file");
  }
  if (request.has_chain()) return status;
  return {status.code(), absl::StripSuffix(status.message(), " (column 1)")};
}

absl::Status ShowInfo(const Request& request) {
  SpoolSpace space(request.engine.spill_dir, request.engine.spill_limit);
  REAXIS_ASSIGN_OR_RETURN(const Inputs inputs, OpenInputs(request, space));
  return Print(request.json ? InfoJson(inputs.files[0]) : InfoTable(inputs.files[0]));
}

absl::Status ShowStatus(const Request& request) {
  // A health check wants its answer now.
  ClientOptions options = request.client;
  options.retries = 0;
  if (options.timeout.count() == 0) options.timeout = std::chrono::seconds(10);
  REAXIS_ASSIGN_OR_RETURN(const auto client, Client::Create(options));
  REAXIS_RETURN_IF_ERROR(client->CheckHealth());
  const absl::StatusOr<ServerInfo> info = client->GetServerInfo();
  if (!info.ok()) {
    // Health needs no token, and the details do.
    if (!request.quiet) Say(Cat("no details: ", info.status().message()));
    return Print(request.json ? "{\"serving\":true}\n" : "serving\n");
  }
  if (request.json) {
    return Print(Cat(R"({"serving":true,"version":)", QuoteJson(info->version), R"(,"threads":)",
                     info->threads, R"(,"instruction_set":)", QuoteJson(info->instruction_set),
                     R"(,"memory_limit":)", info->memory_limit, R"(,"spill_limit":)",
                     info->spill_limit, R"(,"max_output":)", info->max_output, R"(,"max_work":)",
                     info->max_work, R"(,"max_calls":)", info->max_calls, "}\n"));
  }
  return Print(Cat("serving\nversion       ", Printable(info->version), "\nthreads       ",
                   info->threads, " (", Printable(info->instruction_set), ")\nmemory limit  ",
                   FormatBytes(info->memory_limit), "\nspill limit   ",
                   FormatBytes(info->spill_limit), "\nmax output    ",
                   FormatBytes(info->max_output), "\nmax work      ", info->max_work,
                   "\nmax calls     ", info->max_calls, "\n"));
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
