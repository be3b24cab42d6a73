// What a step has at hand while it is checked and turned into primitives, which is its lowering.
#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/status.h"
#include "core/ops/resolve.h"
#include "core/ops/step_table.h"
#include "core/ops/value.h"

namespace reaxis {

// What a step gives: one value, or several with a name each.
struct Results {
  Results() = default;
  Results(Value value) { Add("", std::move(value)); }  // NOLINT(google-explicit-constructor)

  void Add(std::string_view name, Value value) {
    names.emplace_back(name);
    values.push_back(std::move(value));
  }

  std::vector<std::string> names;
  std::vector<Value> values;
};

// The tensors that a chain may refer to: its inputs, and the values that its statements have named.
class Scope {
 public:
  // Checks the inputs' count, names and sizes, and makes them the first values of the graph.
  static absl::StatusOr<Scope> Make(std::span<const InputSpec> inputs, Graph& graph);

  const Value& first() const { return first_; }
  absl::StatusOr<Value> Find(std::string_view name) const;
  absl::StatusOr<InputSpec> FindInput(std::string_view name) const;
  absl::Status Define(const TensorName& name, const Value& value);

 private:
  explicit Scope(std::span<const InputSpec> inputs) : inputs_(inputs) {}

  std::span<const InputSpec> inputs_;
  Value first_;
  std::map<TensorName, Value, std::less<>> values_;
};

class Lowering {
 public:
  Lowering(const Scope& scope, Value x, ResolvedStep& remarks)
      : scope_(scope), x_(x), self_(std::move(x)), remarks_(remarks) {}

  // Works out the extents in the step's arguments, lowers it, and checks the sizes of its results.
  absl::StatusOr<Results> Lower(const Step& step);

  // The same for a step inside this one, which another tensor enters.
  absl::StatusOr<Results> Lower(const Step& step, const Value& entering);

  // The tensor that enters the step.
  const Value& x() const { return x_; }

  // A tensor of the scope, or for "self" the one that enters the outermost step.
  absl::StatusOr<Value> Find(std::string_view name) const;
  absl::StatusOr<InputSpec> FindInput(std::string_view name) const;

  // The value of an argument that is a tensor's name or an expression.
  absl::StatusOr<Value> TensorArgument(const Step& step, std::string_view parameter);

  // Adds to the step's line in explain. The CLI also shows a surprise when it runs the step.
  void Note(std::string note) { remarks_.note = std::move(note); }
  void NoteSurprise(std::string note);

 private:
  const Scope& scope_;
  Value x_;
  Value self_;  // What the text means by x and @self, also in a step inside an expression.
  ResolvedStep& remarks_;
};

inline constexpr Index kMostChannels = 4;

// The argument `axes`. Without it they are the height and width of an image: both axes of a matrix,
// and above rank 2 the two before the last, which holds the channels.
absl::StatusOr<Indices> AxesOfImage(const Step& step, Lowering& lowering);

// One item of a list argument for each axis, from that many or from one for all.
template <typename List>
absl::StatusOr<List> OneForEachAxis(const Step& step, std::string_view name, const Indices& axes) {
  auto items = step.Get<List>(name);
  if (items.size() == axes.size()) return items;
  if (items.size() == 1) return List(axes.size(), items[0]);
  return Invalid(name, " has ", items.size(), " items, but is for the axes ", axes,
                 step.Has("axes") ? "" : "; axes= names others");
}

// What messages call an argument that is a tensor: "@mask", or the expression.
std::string TensorLabel(const Step& step, std::string_view parameter);

}  // namespace reaxis
