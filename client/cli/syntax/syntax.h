// The commands and options, in tables from which parsing, help and completion are all made.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "client/cli/request.h"

namespace reaxis::cli {

enum class Operands { kNone, kFile, kFiles, kFileAndText, kText };

struct CommandSyntax {
  Command command;
  std::string_view name;
  Operands operands;
  std::string_view usage;
  std::string_view summary;
  std::string_view example;
};

struct OptionSyntax {
  std::string_view names;  // "-o,--output".
  // What help calls the value, such as "FILE". Empty for a flag, and ends in "..." if the option
  // may be repeated.
  std::string_view value;
  std::string_view help;
  absl::Status (*set)(const std::string& value, Request& request);

  bool repeats() const { return value.ends_with("..."); }
  std::vector<std::string> Names() const;
  // The values to offer for completion, if they can be listed.
  std::vector<std::string_view> Choices() const;
};

struct OptionGroup {
  std::string_view title;
  std::vector<Command> commands;
  std::vector<OptionSyntax> options;
};

std::span<const CommandSyntax> AllCommands();

// The groups that a command takes, in the order of its help.
std::vector<const OptionGroup*> OptionsOf(Command command);

}  // namespace reaxis::cli
