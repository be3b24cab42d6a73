#include "client/cli/syntax/syntax.h"

#include <algorithm>
#include <array>

#include "client/cli/syntax/options.h"
#include "client/cli/syntax/values.h"
#include "core/ops/reductions.h"
#include "core/tensor/dtype.h"

namespace reaxis::cli {
namespace {

using enum Command;

constexpr std::array<CommandSyntax, 11> kCommands = {{
    {kPermute, "permute", Operands::kFile, "IN [--axes 2,0,1] [-o OUT]",
     "Reorder the axes, as NumPy's transpose does", "image.npy --axes 2,0,1 -o planes.npy"},
    {kReduce, "reduce", Operands::kFile, "IN --op OP [--axes 0,1] [-o OUT]",
     "Reduce over some axes, or all", "image.npy --op mean --axes 0,1"},
    {kRearrange, "rearrange", Operands::kFileAndText, "IN PATTERN [-o OUT]",
     "Split, merge and move axes by an einops pattern",
     "image.npy '(n h) w c -> n c h w' --size n=2 -o halves.npy"},
    {kApply, "apply", Operands::kFileAndText, "IN CHAIN [-o OUT]",
     "Run a chain of steps, or a pipeline",
     "image.npy 'slice(..., ::-1) | cast(float32) | permute(2,0,1)' -o input.npy"},
    {kStack, "stack", Operands::kFiles, "IN... [--each CHAIN] [--axis N] [-o OUT]",
     "Join tensors along a new axis", "left.dat right.dat --dtype int16 --axis 1 -o stereo.raw"},
    {kConcat, "concat", Operands::kFiles, "IN... [--axis N] [-o OUT]",
     "Join tensors along an axis that they have", "monday.csv tuesday.csv --axis 0 -o both.npy"},
    {kConvert, "convert", Operands::kFile, "IN [-o OUT]",
     "Write a file in another format, or convert a checkpoint by rules",
     "monday.csv --dtype float32 -o monday.npy"},
    {kInfo, "info", Operands::kFile, "IN", "List a file's tensors",
     "model.safetensors --tensor '*.weight'"},
    {kExplain, "explain", Operands::kFileAndText, "IN [CHAIN] [-o OUT]",
     "Show how a chain, a pipeline or a conversion would run, and the cost",
     "image.npy 'cast(float32) | permute(2,0,1)' --memory-limit 256MiB"},
    {kStatus, "status", Operands::kNone, "--server HOST:PORT",
     "Exit 0 if a server is serving, and list its limits and pipelines",
     "--server localhost:50051"},
    {kCompletion, "completion", Operands::kText, "bash|zsh", "Print a script for tab completion",
     "bash > reaxis.bash"},
}};

}  // namespace

std::vector<std::string> OptionSyntax::Names() const { return SplitList(names); }

std::vector<std::string_view> OptionSyntax::Choices() const {
  std::vector<std::string_view> choices;
  if (value == "FORMAT") {
    for (const Format& format : AllFormats()) choices.push_back(format.name);
  } else if (value == "DTYPE") {
    for (const DType dtype : AllDTypes()) choices.push_back(DTypeName(dtype));
  } else if (value == "OP") {
    choices = ReductionNames();
  } else if (value == "ORDER") {
    choices = {"little", "big"};
  } else if (value == "KIND") {
    choices = {"floats"};
  } else if (value == "CODEC") {
    choices = {"zstd", "blosc", "gzip", "none"};
  }
  return choices;
}

std::span<const CommandSyntax> AllCommands() { return kCommands; }

std::vector<const OptionGroup*> OptionsOf(Command command) {
  static const auto* const groups = new std::vector<OptionGroup>(MakeOptionGroups());
  std::vector<const OptionGroup*> taken;
  for (const OptionGroup& group : *groups) {
    if (std::ranges::count(group.commands, command) > 0) taken.push_back(&group);
  }
  return taken;
}

}  // namespace reaxis::cli
