#include "client/cli/syntax/completion.h"

#include <set>

#include "absl/strings/str_replace.h"
#include "client/cli/syntax/syntax.h"
#include "core/base/status.h"

namespace reaxis::cli {
namespace {

bool TakesPath(const OptionSyntax& option) {
  return option.value == "FILE" || option.value == "DIR" || option.value.ends_with("FILE...");
}

// Where the script offers nothing, bash completes the names of files.
std::string BashScript() {
  std::vector<std::string_view> commands;
  std::set<std::string> value_cases;
  std::string option_cases;
  for (const CommandSyntax& command : AllCommands()) {
    commands.push_back(command.name);
    std::string names = "--help";
    for (const OptionGroup* group : OptionsOf(command.command)) {
      for (const OptionSyntax& option : group->options) {
        names += Cat(" ", Joined(option.Names(), " "));
        if (option.Choices().empty()) continue;
        value_cases.insert(Cat("    *:", option.Names().back(), ":*) offer='",
                               Joined(option.Choices(), " "), "' ;;\n"));
      }
    }
    option_cases += Cat("    ", command.name, ":*:-*) offer='", names, "' ;;\n");
  }
  return Cat("_reaxis() {\n", "  local offer='' word=${COMP_WORDS[COMP_CWORD]}\n",
             "  case ${COMP_WORDS[1]}:${COMP_WORDS[COMP_CWORD - 1]}:$word in\n",
             Joined(value_cases, ""), option_cases,
             "    completion:*) offer='bash zsh' ;;\n  esac\n",
             "  if ((COMP_CWORD == 1)); then offer='", Joined(commands, " "),
             " --help --version'; fi\n", "  COMPREPLY=($(compgen -W \"$offer\" -- \"$word\"))\n}\n",
             "complete -o default -F _reaxis reaxis\n");
}

// Escapes a description that will stand within single quotes.
std::string ZshEscaped(std::string_view text) {
  return absl::StrReplaceAll(ToAbsl(text),
                             {{"'", "'\\''"}, {"[", "\\["}, {"]", "\\]"}, {":", "\\:"}});
}

std::string ZshSpecs(const OptionSyntax& option) {
  const std::string action = !option.Choices().empty()
                                 ? Cat("(", Joined(option.Choices(), " "), ")")
                             : TakesPath(option) ? "_files"
                                                 : " ";
  std::string specs;
  for (const std::string& name : option.Names()) {
    specs += Cat(" \\\n      '", option.repeats() ? "*" : "", name, "[", ZshEscaped(option.help),
                 "]", option.value.empty() ? "" : Cat(":", option.value, ":", action), "'");
  }
  return specs;
}

// It works both as a file on fpath and when sourced.
std::string ZshScript() {
  std::string commands;
  std::string cases;
  for (const CommandSyntax& command : AllCommands()) {
    commands += Cat("    '", command.name, ":", ZshEscaped(command.summary), "'\n");
    cases +=
        Cat("    ", command.name, ") _arguments '--help[Show the options]' ",
            command.command == Command::kCompletion ? "':shell:(bash zsh)'" : "'*:file:_files'");
    for (const OptionGroup* group : OptionsOf(command.command)) {
      for (const OptionSyntax& option : group->options) cases += ZshSpecs(option);
    }
    cases += " ;;\n";
  }
  return Cat("#compdef reaxis\n_reaxis() {\n  local -a verbs=(\n", commands, "  )\n",
             "  if ((CURRENT == 2)); then _describe command verbs; return; fi\n",
             "  shift words\n  ((CURRENT--))\n  case $words[1] in\n", cases, "  esac\n}\n",
             "if [[ $funcstack[1] == _reaxis ]]; then _reaxis \"$@\"; ",
             "else compdef _reaxis reaxis; fi\n");
}

}  // namespace

absl::StatusOr<std::string> CompletionScript(std::string_view shell) {
  if (shell == "bash") return BashScript();
  if (shell == "zsh") return ZshScript();
  return Invalid("there is completion for bash and zsh, not for ", Quoted(shell));
}

}  // namespace reaxis::cli
