// What a command line asks for.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/formats/format.h"
#include "core/ops/step.h"
#include "core/rules/rule.h"
#include "reaxis/client.h"
#include "reaxis/engine.h"

namespace reaxis::cli {

enum class Command {
  kPermute,
  kReduce,
  kRearrange,
  kApply,
  kStack,
  kConcat,
  kConvert,
  kInfo,
  kExplain,
  kStatus,
  kCompletion,
};

// --with NAME=FILE[#TENSOR].
struct NamedFile {
  std::string name;
  std::string reference;
};

inline bool HasChunkOptions(const WriteOptions& options) {
  return !options.chunks.empty() || !options.compressor.empty();
}

struct Request {
  Command command = Command::kInfo;
  std::vector<std::string> paths;
  std::string text;  // The chain, the pattern or the shell.

  // In place of a chain.
  std::string pipeline;
  std::vector<Rule> rules;
  std::string pipelines;  // The folder of --pipelines.

  // The arguments of the step, for a command that stands for one.
  Argument axes;  // None, numbers, or a list that has names.
  bool inverse = false;
  std::vector<std::string> ops;
  bool keepdims = false;
  bool skip_nan = false;
  double ddof = 0;
  std::vector<double> quantiles;
  std::vector<AxisSize> sizes;
  Index axis = 0;
  std::string axis_name;  // In place of the number, for concat.
  bool each = false;      // Whether `text` is a chain for each input of stack.

  ReadOptions read;
  std::vector<std::string> globs;
  std::vector<std::string> excluded;
  bool only_floats = false;
  std::vector<NamedFile> with;

  std::string output;  // Empty without -o.
  std::string name;    // Of the result. Empty without --name.
  const Format* to = nullptr;
  WriteOptions write;
  bool drop_others = false;
  bool json = false;
  bool quiet = false;
  bool timings = false;
  std::vector<std::string> notes;  // On options that could be meant in two ways.

  EngineOptions engine;
  ClientOptions client;  // Without addresses the engine runs the chain.

  // Whether `text` is a chain.
  bool has_chain() const {
    return each || command == Command::kApply || command == Command::kExplain;
  }
  // Whether it is convert, or explains one.
  bool converts() const {
    return command == Command::kConvert ||
           (command == Command::kExplain && text.empty() && pipeline.empty());
  }
  // Whether its inputs become one tensor.
  bool joins() const { return command == Command::kStack || command == Command::kConcat; }
};

}  // namespace reaxis::cli
