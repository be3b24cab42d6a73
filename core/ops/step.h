// A chain as the caller gave it, in text or as protobuf messages. Nothing here has been checked
// against a shape: axes may be negative, repeated or out of range.
#pragma once

#include <cstddef>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "core/ops/number.h"
#include "core/ops/reductions.h"
#include "core/ops/term.h"
#include "core/tensor/shape.h"

namespace reaxis {

inline constexpr std::size_t kMaxSteps = 64;  // In one statement.
inline constexpr std::size_t kMaxStatements = 256;
inline constexpr std::size_t kMaxProgramSteps = 1024;  // In all statements together.
inline constexpr std::size_t kMaxInputs = 1024;
inline constexpr std::size_t kMaxChainBytes = std::size_t{256} << 10;

// The name of an input or of a statement's value, without the "@".
using TensorName = std::string;

// The name of the tensor that enters a step, and one that the first input answers to.
inline constexpr std::string_view kSelfName = "self";
inline constexpr std::string_view kFirstInputName = "input";

// The length of one named axis of a pattern.
struct AxisSize {
  std::string name;
  Index size = 0;
  bool operator==(const AxisSize&) const = default;
};

// What stands between two commas of NumPy's basic indexing.
struct SliceRange {
  std::optional<Index> start;
  std::optional<Index> stop;
  std::optional<Index> step;
  bool operator==(const SliceRange&) const = default;
};
enum class SliceMark { kEllipsis, kNewAxis };
using SliceItem = std::variant<Index, SliceRange, SliceMark>;

// How many elements go before and after one axis.
struct PadWidth {
  Index before = 0;
  Index after = 0;
  bool operator==(const PadWidth&) const = default;
};

// The value of one parameter; Parameter::Type says which. std::monostate stands for none. A Term is
// an expression, or a value of any type that waits for the extents in it to be known.
using Argument =
    std::variant<std::monostate, bool, Index, Indices, double, std::vector<double>, Number,
                 std::string, std::vector<std::string>, DType, std::vector<AxisSize>,
                 std::vector<SliceItem>, std::vector<PadWidth>, Term>;

struct StepDefinition;

// A row of the table of steps, with an argument for each of its parameters. Steps and parameters
// that are named in code must exist.
class Step {
 public:
  explicit Step(const StepDefinition& definition);
  explicit Step(std::string_view name,
                std::initializer_list<std::pair<std::string_view, Argument>> arguments = {});

  const StepDefinition& definition() const { return *definition_; }

  // What the caller called it, which for `sub(1)` is not the name of its definition, `map`.
  std::string_view name() const { return name_; }
  void set_name(std::string_view name) { name_ = name; }

  Place place() const { return place_; }
  void set_place(Place place) { place_ = place; }

  // An empty text or list counts as left out, unless that would change its meaning.
  void Set(std::string_view parameter, Argument argument);

  // Whether the caller gave the argument.
  bool Has(std::string_view parameter) const;

  // The argument, or else the parameter's default.
  const Argument& operator[](std::string_view parameter) const;

  // The same if it is a T. Otherwise nothing, or T's empty value.
  template <typename T>
  std::optional<T> Find(std::string_view parameter) const {
    const T* value = std::get_if<T>(&(*this)[parameter]);
    return value != nullptr ? std::optional<T>(*value) : std::nullopt;
  }
  template <typename T>
  T Get(std::string_view parameter) const {
    return Find<T>(parameter).value_or(T{});
  }

  // Whether the two mean the same, however they were spelt.
  bool operator==(const Step& other) const;

 private:
  std::size_t Position(std::string_view parameter) const;

  const StepDefinition* definition_;
  std::string_view name_;
  Place place_ = 0;
  std::vector<Argument> arguments_;
};

// `names = @source | step | step`. The terms are of kind kTensor.
struct Statement {
  // One for each result. The last statement needs none, for its results are the outputs.
  std::vector<Term> names;
  // The tensor that enters the first step; none means the first input. The last statement may list
  // several, and then has no steps.
  std::vector<Term> sources;
  std::vector<Step> steps;

  bool operator==(const Statement&) const = default;
};

struct Chain {
  std::vector<Statement> statements = {{}};  // At least one.
  // Where each line of the text but the first starts, for messages.
  std::vector<Place> line_starts;
};

// The chain of one statement.
inline Chain ChainOf(std::vector<Step> steps) { return {{{.steps = std::move(steps)}}}; }

std::vector<const Step*> AllSteps(const Chain& chain);

}  // namespace reaxis
