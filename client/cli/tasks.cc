#include "client/cli/tasks.h"

#include "client/cli/terminal.h"
#include "core/base/status.h"
#include "core/ops/chain_text.h"
#include "core/tensor/dtype.h"

namespace reaxis::cli {
namespace {

std::string ChainOf(const Request& request) {
  switch (request.command) {
    case Command::kPermute:
      return ToText(
          Step(PermuteStep{.axes = request.axes.value_or(Indices{}), .inverse = request.inverse}));
    case Command::kReduce:
      return ToText(Step(ReduceStep{.ops = request.ops,
                                    .axes = request.axes,
                                    .keepdims = request.keepdims,
                                    .ddof = request.ddof,
                                    .skip_nan = request.skip_nan}));
    case Command::kRearrange:
      return ToText(Step(RearrangeStep{request.text, request.sizes}));
    default:
      return request.text;
  }
}

// The engine checks this too, but among a thousand inputs only a file's name helps.
bool CanJoin(const Request& request, const TensorSpec& first, TensorSpec other) {
  const Index rank = Rank(first.shape);
  if (request.command == Command::kConcat && Rank(other.shape) == rank) {
    if (request.axis < -rank || request.axis >= rank) return true;  // The worse mistake.
    const Index axis = (request.axis + rank) % rank;
    other.shape[axis] = first.shape[axis];
  }
  return first == other;
}

absl::StatusOr<Task> JoinAll(const Request& request, const Inputs& inputs) {
  Task task;
  std::string first_label;
  std::vector<TensorName> others;
  for (const InputFile& file : inputs.files) {
    for (std::size_t i = 0; i < file.picked.size(); ++i) {
      if (!file.picked[i]) continue;
      const Member& member = file.contents.members[i];
      REAXIS_ASSIGN_OR_RETURN(Input input, file.Open(member));
      if (task.inputs.empty()) {
        task.member = &member;
        first_label = file.Label(member);
      } else if (const TensorSpec& first = task.inputs[0].spec;
                 CanJoin(request, first, input.spec)) {
        input.name = others.emplace_back(Cat("in", task.inputs.size()));
      } else {
        return Invalid(file.Label(member), " is ", input.spec, ", and ", first_label, " is ", first,
                       "; the dtypes and shapes must match",
                       request.command == Command::kConcat ? ", but along --axis" : "");
      }
      task.inputs.push_back(std::move(input));
    }
  }
  if (task.inputs.empty()) return Invalid("the inputs hold no tensor");
  if (task.inputs.size() > kMaxInputs) {
    return Invalid("there are ", task.inputs.size(), " inputs, above the limit of ", kMaxInputs,
                   "; join them in groups, and concat those");
  }
  task.chain = ToText(request.command == Command::kStack ? Step(StackStep{others, request.axis})
                                                         : Step(ConcatStep{others, request.axis}));
  return task;
}

}  // namespace

absl::StatusOr<std::vector<Task>> MakeTasks(const Request& request, const Inputs& inputs,
                                            const Format* container) {
  std::vector<Task> tasks;
  if (request.joins()) {
    REAXIS_ASSIGN_OR_RETURN(tasks.emplace_back(), JoinAll(request, inputs));
    return tasks;
  }
  const InputFile& file = inputs.files[0];
  const std::string chain = ChainOf(request);
  for (std::size_t i = 0; i < file.picked.size(); ++i) {
    if (!file.picked[i] && container == nullptr) continue;
    const Member& member = file.contents.members[i];
    Task task = {&member, member.name, file.picked.size() > 1 ? file.Label(member) : ""};
    if (file.picked[i]) {
      task.chain = chain;
      REAXIS_ASSIGN_OR_RETURN(task.inputs.emplace_back(), file.Open(member));
      task.inputs.insert(task.inputs.end(), inputs.named.begin(), inputs.named.end());
    } else if (container != file.contents.format) {
      if (!member.tensor.ok()) {
        // Data goes missing, so this is said even under --quiet.
        Say(Cat(task.label, " is left out: ", member.tensor.status().message()));
        continue;
      }
      task.inputs.push_back(*member.tensor);
    }
    tasks.push_back(std::move(task));
  }
  return tasks;
}

}  // namespace reaxis::cli
