// What a command line asks for.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/formats/format.h"
#include "core/ops/step.h"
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

struct Request {
  Command command = Command::kInfo;
  std::vector<std::string> paths;
  std::string text;  // The chain, the pattern or the shell.

  // The step of a command that stands for one.
  std::optional<Indices> axes;
  bool inverse = false;
  std::vector<std::string> ops;
  bool keepdims = false;
  bool skip_nan = false;
  double ddof = 0;
  std::vector<double> quantiles;
  std::vector<AxisSize> sizes;
  Index axis = 0;
  std::string name;  // Of a join's result; empty when not given.

  ReadOptions read;
  std::vector<std::string> globs;
  std::vector<NamedFile> with;

  std::string output;  // Empty without -o.
  const Format* to = nullptr;
  bool drop_others = false;
  bool json = false;
  bool quiet = false;

  EngineOptions engine;
  ClientOptions client;  // Without addresses the engine runs the chain.

  // Whether `text` is a chain.
  bool has_chain() const { return command == Command::kApply || command == Command::kExplain; }
  // Whether its inputs become one tensor.
  bool joins() const { return command == Command::kStack || command == Command::kConcat; }
};

}  // namespace reaxis::cli
