#include "client/cli/syntax/suggestions.h"

#include <algorithm>
#include <filesystem>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "core/base/text.h"
#include "core/ops/foreign_names.h"
#include "core/ops/reductions.h"
#include "core/ops/step_table.h"

namespace reaxis::cli {
namespace {

// Names that other tools use, with spaces between them, and what ours is.
struct Equivalent {
  std::string_view theirs;
  std::string_view ours;
};

constexpr Equivalent kCommandAdvice[] = {
    {"transpose", "NumPy's transpose is reaxis permute, and PyTorch's is apply IN 'swapaxes(0,1)'"},
    {"cat concatenate", "that is reaxis concat"},
    {"astype", "write reaxis apply IN 'cast(float32)'"},
    {"einops", "that is reaxis rearrange"},
    {"ls list inspect describe shape stat", "reaxis info lists a file's tensors"},
    {"print show dump", "reaxis convert IN prints a file's tensors"},
    {"stats statistics", "write reaxis reduce IN --op min,max,mean,std"},
    {"run call infer", "write reaxis apply IN --pipeline NAME"},
    {"pipelines models", "reaxis status --server HOST:PORT lists a server's pipelines"},
    {"rechunk", "write reaxis convert IN --chunks A,B -o OUT"},
    {"serve server", "the server is the program reaxis-server"},
    {"version", "write reaxis --version"},
};

// An option is offered only to a command that takes it.
constexpr Equivalent kOptionEquivalents[] = {
    {"dim dims axis", "--axes"},
    {"dim axes", "--axis"},
    {"order perm", "--axes"},
    {"keepdim keep-dims", "--keepdims"},
    {"skipna skipnan ignore-nan", "--skip-nan"},
    {"correction", "--ddof"},
    {"out outfile", "--output"},
    {"input-format", "--from"},
    {"output-format", "--to"},
    {"include key tensors", "--tensor"},
    {"sep separator", "--delimiter"},
    {"usecols cols column", "--columns"},
    {"skiprows skip-lines skip-header", "--skip-rows"},
    {"comments", "--comment"},
    {"quotechar", "--quote"},
    {"endian endianness byteorder", "--byte-order"},
    {"chunk chunk-shape chunksize", "--chunks"},
    {"codec compression", "--compressor"},
    {"model", "--pipeline"},
    {"rules-file rule-file", "--rules"},
    {"time timing", "--timings"},
    {"silent", "--quiet"},
    {"jobs num-threads", "--threads"},
    {"memory max-memory", "--memory-limit"},
};

std::vector<std::string> OptionNames(Command command) {
  std::vector<std::string> names;
  for (const OptionGroup* group : OptionsOf(command)) {
    for (const OptionSyntax& option : group->options) {
      for (std::string& name : option.Names()) names.push_back(std::move(name));
    }
  }
  return names;
}

}  // namespace

std::string AdviceOnCommand(std::string_view name) {
  const std::string lower = absl::AsciiStrToLower(ToAbsl(name));
  for (const Equivalent& each : kCommandAdvice) {
    if (IsAmong(lower, each.theirs)) return Cat("; ", each.ours);
  }
  std::vector<std::string_view> names;
  for (const CommandSyntax& each : AllCommands()) names.push_back(each.name);
  if (std::ranges::count(names, lower) > 0) return Cat("; did you mean '", lower, "'?");
  if (std::ranges::count(ReductionNames(), lower) > 0) {
    return Cat("; write reaxis reduce IN --op ", lower);
  }
  if (FindStepDefinition(lower) != nullptr) {
    return Cat("; that is a step, so write reaxis apply IN '", lower, "(...)'");
  }
  const std::string hint = Suggestion(name, names);
  return hint.empty() ? "; see reaxis --help" : hint;
}

std::string AdviceOnChain(const Request& request) {
  const std::string& text = request.text;
  const auto in_name = [](char c) { return absl::ascii_isalnum(c) || c == '_' || c == '-'; };
  if (std::ranges::all_of(text, in_name)) {
    const bool has_pipelines = !request.pipelines.empty() || !request.client.addresses.empty();
    if (!has_pipelines || FindStepDefinition(text) != nullptr) return "";
    return Cat("; to run the pipeline of that name, write --pipeline ", text);
  }
  std::error_code unknown;
  if (!text.ends_with(".chain") && !std::filesystem::is_regular_file(text, unknown)) return "";
  return Cat("; to run the one in that file, write --chain-file ", PrintablePath(text));
}

std::string AdviceOnOption(const CommandSyntax& command, std::string_view name) {
  const std::vector<std::string> taken = OptionNames(command.command);
  std::string bare = absl::StrReplaceAll(absl::AsciiStrToLower(ToAbsl(name)), {{"_", "-"}});
  bare.erase(0, bare.find_first_not_of('-'));
  const auto offer = [&](std::string_view option) {
    return std::ranges::count(taken, option) > 0 ? Cat("; did you mean '", option, "'?") : "";
  };
  if (std::string hint = offer("--" + bare); !hint.empty()) return hint;
  for (const Equivalent& each : kOptionEquivalents) {
    if (IsAmong(bare, each.theirs) && !offer(each.ours).empty()) return offer(each.ours);
  }
  std::vector<std::string_view> takers;
  for (const CommandSyntax& other : AllCommands()) {
    if (std::ranges::count(OptionNames(other.command), name) > 0) takers.push_back(other.name);
  }
  if (!takers.empty()) return Cat("; it is an option of ", Joined(takers, ", "));

  // The dashes would make any two short names look alike.
  std::vector<std::string_view> long_names;
  for (const std::string_view option : taken) {
    if (option.starts_with("--")) long_names.push_back(option.substr(2));
  }
  const std::string hint = absl::StrReplaceAll(Suggestion(bare, long_names), {{" '", " '--"}});
  return hint.empty() ? Cat("; see reaxis ", command.name, " --help") : hint;
}

}  // namespace reaxis::cli
