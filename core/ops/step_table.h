// The table of steps. A step's name, parameters and defaults stand here once, and drive the parser,
// the printer, the wire, the suggestions and the help. The rows are in core/ops/steps.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "core/ops/step.h"

namespace reaxis {

class Lowering;
struct Results;

struct Parameter {
  // What may be written, and the alternative of Argument that it becomes. A list of one needs no
  // brackets, except where one item and a list mean different things.
  enum class Type {
    kFlag,              // bool
    kInteger,           // Index
    kIntegers,          // Indices
    kIntegersOrTensor,  // Indices, or as kTensor
    kPositions,         // The same, or Index for one without brackets
    kReal,              // double
    kReals,             // vector<double>
    kRealOrReals,       // double, or vector<double> for a list
    kNumber,            // Number, which keeps an integer exact
    kText,              // string, written in quotes
    kWord,              // string, one of `choices`
    kWords,             // vector<string>
    kDType,             // DType
    kTensor,            // string for @name, or Term for any other expression
    kTensors,           // vector<string>
    kAxisSizes,         // vector<AxisSize>, from the keywords that are no parameter
    kSliceItems,        // vector<SliceItem>
    kPadWidths,         // vector<PadWidth>
    kExpression,        // Term
  };

  // Any parameter may be given by its keyword.
  enum class Passing {
    kRequired,  // Also by position.
    kOptional,  // Also by position.
    kSpread,    // Also as one positional argument for each item of the list.
    kKeyword,
  };

  // When the printer writes "name=value". Otherwise it writes what is required or spread without a
  // keyword, and the rest only where it differs from the default.
  enum class Printing { kUsual, kAlways, kBesideLists };

  std::string_view name;
  Type type = Type::kInteger;
  Passing passing = Passing::kKeyword;
  Argument fallback;  // The default, if there is one.
  Printing printing = Printing::kUsual;
  std::string_view alias;  // Another keyword for it.

  // For words: what messages call one, the valid ones, and other spellings of those.
  std::string_view noun;
  std::vector<std::string_view> choices;
  std::vector<std::pair<std::string_view, std::string_view>> synonyms;

  // The fields of the step's message that hold it, where that is not one of its own name. At most
  // one of them may be set.
  std::vector<std::string_view> fields;

  // NumPy flattens the tensor for axis=None, so None cannot stand for the default.
  bool refuses_none = false;
  // A pattern's axis of this name takes the keyword, as in 'b (h q) -> b h' with q=2.
  bool yields_to_pattern = false;
  // Its integers are axes of the tensor that enters, and so may be written as their names.
  bool takes_axis_names = false;
};

struct StepDefinition {
  std::string_view name;     // Also that of its field in the protocol's Step.
  std::string_view summary;  // For the help.
  std::vector<Parameter> parameters;
  // Checks the arguments against the tensors, and adds the step's primitives to the graph. The
  // extents in the arguments have been worked out.
  absl::StatusOr<Results> (*lower)(const Step& step, Lowering& lowering) = nullptr;
  // Optional: finds mistakes that show without a tensor, as soon as the text is parsed.
  absl::Status (*check)(const Step& step) = nullptr;
};

std::span<const StepDefinition> AllStepDefinitions();

// Null if there is no such step.
const StepDefinition* FindStepDefinition(std::string_view name);

// Parameters that many steps have.
Parameter FlagParameter(std::string_view name, bool fallback = false);
Parameter AxesParameter(Parameter::Passing passing = Parameter::Passing::kOptional);
Parameter AxisParameter(Argument fallback);
Parameter SizesParameter();

// The same parameter, taking the names of axes too.
Parameter WithAxisNames(Parameter parameter);

}  // namespace reaxis
