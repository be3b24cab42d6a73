#include "client/cli/syntax/arguments.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <cstdlib>
#include <map>

#include "client/cli/syntax/suggestions.h"
#include "client/cli/syntax/syntax.h"
#include "client/cli/syntax/values.h"
#include "core/base/status.h"
#include "core/ops/chain_text.h"
#include "reaxis/version.h"

namespace reaxis::cli {
namespace {

std::string VersionLine() { return Cat("reaxis ", Version(), "\n"); }

std::string HelpLine(std::string left, std::size_t width, std::string_view right) {
  left.resize(std::max(left.size() + 1, width), ' ');
  return Cat("  ", left, right, "\n");
}

std::string Overview() {
  std::string text =
      "Permutes, computes on and reduces tensors of any size, here or on a server.\n\n"
      "Usage: reaxis COMMAND [ARGUMENTS] [OPTIONS]\n\nCommands:\n";
  for (const CommandSyntax& each : AllCommands()) {
    text += HelpLine(std::string(each.name), 12, each.summary);
  }
  const CommandSyntax& first = AllCommands()[0];
  return Cat(text, "\n'reaxis COMMAND --help' lists its options, and --version gives the release.",
             "\n\nExample:\n  reaxis ", first.name, " ", first.example, "\n");
}

std::string Usage(const CommandSyntax& command) {
  return Cat("reaxis ", command.name, " ", command.usage);
}

std::string Help(const CommandSyntax& command) {
  std::string text = Cat(command.summary, ".\n\nUsage: ", Usage(command), "\n");
  std::string_view title;
  for (const OptionGroup* group : OptionsOf(command.command)) {
    if (std::exchange(title, group->title) != group->title) text += Cat("\n", title, ":\n");
    for (const OptionSyntax& option : group->options) {
      text += HelpLine(Cat(option.names, " ", option.value), 22, option.help);
    }
  }
  if (command.command == Command::kApply || command.command == Command::kExplain) {
    text += Cat("\nSteps, joined by |, which docs/steps.md explains:\n", StepHelp());
  }
  return Cat(text, "\nExample:\n  reaxis ", command.name, " ", command.example, "\n");
}

absl::StatusOr<const CommandSyntax*> FindCommand(std::string_view name) {
  for (const CommandSyntax& each : AllCommands()) {
    if (each.name == name) return &each;
  }
  if (name.starts_with('-')) {
    return Invalid("options such as ", Quoted(name), " go after the command; see reaxis --help");
  }
  return Invalid("unknown command ", Quoted(name), AdviceOnCommand(name));
}

// The option that stands in place of CHAIN, if any.
absl::StatusOr<std::string> FindChainOption(const CLI::App& app) {
  std::string found;
  for (const std::string name : {"--each", "--chain-file", "--pipeline", "--rule", "--rules"}) {
    const CLI::Option* option = app.get_option_no_throw(name);
    if (option == nullptr || option->count() == 0) continue;
    if (!found.empty() && found != "--rule") {
      return Invalid(found, " and ", name, " both give the chain; pass one of them");
    }
    found = name;
  }
  return found;
}

// `words` are those that no option took.
absl::Status SetOperands(const CommandSyntax& command, const std::vector<std::string>& words,
                         const std::string& chain_option, Request& request) {
  bool options_ended = false;
  for (const std::string& word : words) {
    if (word == "--" && !std::exchange(options_ended, true)) continue;
    if (!options_ended && word.size() > 1 && word[0] == '-' && !word.starts_with("->")) {
      const std::string name = word.substr(0, word.find('='));
      return Invalid(command.name, " has no option ", Printable(name),
                     AdviceOnOption(command, name));
    }
    request.paths.push_back(word);
  }
  const Operands operands = command.operands;
  if (request.has_chain() && !chain_option.empty()) {
    if (request.paths.size() > 1) {
      return Invalid("unexpected argument ", Quoted(request.paths[1]), "; ", chain_option,
                     " gives the chain");
    }
    request.paths.emplace_back();  // The option sets the text later.
  } else if (command.command == Command::kExplain && request.paths.size() == 1) {
    request.paths.emplace_back();
  }
  const std::size_t wanted =
      operands == Operands::kNone ? 0 : (operands == Operands::kFileAndText ? 2 : 1);
  if (request.paths.size() < wanted) return Invalid("too few arguments; usage: ", Usage(command));
  if (request.paths.size() > wanted && operands != Operands::kFiles) {
    return Invalid("unexpected argument ", Quoted(request.paths[wanted]),
                   "; usage: ", Usage(command));
  }
  if (operands == Operands::kFileAndText || operands == Operands::kText) {
    request.text = std::move(request.paths.back());
    request.paths.pop_back();
  }
  return absl::OkStatus();
}

absl::Status CheckComplete(const Request& request) {
  const ClientOptions& client = request.client;
  if (request.command == Command::kReduce && request.ops.empty()) {
    return Invalid("reduce needs --op, as in --op mean");
  }
  if (request.command == Command::kStack && !request.each &&
      !(request.with.empty() && request.pipelines.empty())) {
    return Invalid(request.with.empty() ? "--pipelines" : "--with",
                   " is for the chain of --each or --pipeline, and there is none");
  }
  const TableOptions& table = request.read.table;
  if (table.delimiter && (table.quote == table.delimiter ||
                          table.comment.value_or("").find(*table.delimiter) != std::string::npos)) {
    return Invalid("the --delimiter cannot also be the --quote or start a --comment");
  }
  if (!request.rules.empty() && !request.name.empty()) {
    return Invalid("--name does not go with rules, which name their own outputs");
  }
  if (request.command == Command::kConvert && request.rules.empty() && !request.with.empty()) {
    return Invalid("--with gives an input to a chain; pass --rule, or use reaxis apply");
  }
  if (!client.addresses.empty()) return absl::OkStatus();
  if (!request.pipeline.empty() && request.pipelines.empty()) {
    return Invalid("--pipeline needs --server, or REAXIS_SERVER, or the folder in --pipelines");
  }
  if (request.command == Command::kStatus) {
    return Invalid("status needs --server HOST:PORT, or REAXIS_SERVER");
  }
  if (!client.metadata.empty()) {
    return Invalid("--request-id and --metadata need --server, or REAXIS_SERVER");
  }
  if (client.tls || !client.tls_ca_file.empty() || !client.tls_cert_file.empty() ||
      !client.tls_key_file.empty() || !client.token.empty() || client.timeout.count() > 0) {
    return Invalid("the TLS options, --token-file and --timeout need --server, or REAXIS_SERVER");
  }
  return absl::OkStatus();
}

// The words as CLI11 takes them, last first. From 2.4 on it refuses to know --q beside -q, so that
// gets its long name here.
std::vector<std::string> ForParser(Command command, std::span<const std::string> words) {
  std::vector<std::string> given(words.begin(), words.end());
  for (std::string& word : given) {
    if (word == "--" || command != Command::kReduce) break;
    if (word == "--q" || word.starts_with("--q=")) word.replace(0, 3, "--quantile");
  }
  std::ranges::reverse(given);
  return given;
}

absl::StatusOr<std::variant<Request, std::string>> ParseCommand(
    const CommandSyntax& command, std::span<const std::string> words) {
  CLI::App app;
  app.allow_extras();
  app.set_version_flag("--version", VersionLine());
  std::vector<std::pair<const OptionSyntax*, const CLI::Option*>> options;
  for (const OptionGroup* group : OptionsOf(command.command)) {
    for (const OptionSyntax& syntax : group->options) {
      const std::string names(syntax.names);
      CLI::Option* option = syntax.value.empty() ? app.add_flag(names)->disable_flag_override()
                                                 : app.add_option(names);
      if (!syntax.value.empty()) option->take_all()->type_name(std::string(syntax.value));
      options.emplace_back(&syntax, option);
    }
  }
  try {
    app.parse(ForParser(command.command, words));
  } catch (const CLI::CallForHelp&) {
    return Help(command);
  } catch (const CLI::CallForVersion&) {
    return VersionLine();
  } catch (const CLI::ParseError& error) {
    return Invalid(Printable(error.what(), 200), "; see reaxis ", command.name, " --help");
  }

  Request request = {.command = command.command};
  REAXIS_ASSIGN_OR_RETURN(const std::string chain_option, FindChainOption(app));
  REAXIS_RETURN_IF_ERROR(SetOperands(command, app.remaining(), chain_option, request));
  request.each = command.command == Command::kStack && !chain_option.empty();
  if (const char* server = std::getenv("REAXIS_SERVER")) {
    request.client.addresses = SplitList(server);
  }
  for (const auto& [syntax, option] : options) {
    if (syntax->repeats()) continue;
    if (option->count() > 1 && !syntax->value.empty()) {
      const bool is_list = syntax->value == "OP" || syntax->value.starts_with("A,B");
      return Invalid(option->get_name(), " is given twice",
                     is_list ? "; join its values with commas" : "");
    }
    for (const std::string& value : option->results()) {
      REAXIS_RETURN_IF_ERROR(WithContext(option->get_name(), syntax->set(value, request)));
    }
  }
  // Repeated options keep the order in which they were typed, as --rule and --rules need to.
  std::map<const CLI::Option*, std::size_t> taken;
  for (const CLI::Option* option : app.parse_order()) {
    const auto found = std::ranges::find(options, option, [](auto each) { return each.second; });
    if (found == options.end() || !found->first->repeats()) continue;
    const std::string& value = option->results().at(taken[option]++);
    REAXIS_RETURN_IF_ERROR(WithContext(option->get_name(), found->first->set(value, request)));
  }
  REAXIS_RETURN_IF_ERROR(CheckComplete(request));
  return request;
}

}  // namespace

absl::StatusOr<std::variant<Request, std::string>> ParseArguments(
    std::span<const std::string> words) {
  if (words.empty()) return Invalid("a command is needed\n\n", Overview());
  if (words[0] == "--version") return VersionLine();
  const bool help = words[0] == "--help" || words[0] == "-h" || words[0] == "help";
  if (help && words.size() == 1) return Overview();
  REAXIS_ASSIGN_OR_RETURN(const CommandSyntax* command, FindCommand(words[help ? 1 : 0]));
  if (help) return Help(*command);
  return ParseCommand(*command, words.subspan(1));
}

}  // namespace reaxis::cli
