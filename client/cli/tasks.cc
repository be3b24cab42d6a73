#include "client/cli/tasks.h"

#include <algorithm>
#include <cstring>

#include "absl/strings/ascii.h"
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
          Step("permute", {{"axes", IfGiven(request.axes)}, {"inverse", request.inverse}}));
    case Command::kReduce: {
      const std::vector<double>& q = request.quantiles;
      return ToText(Step("reduce", {{"op", request.ops},
                                    {"q", q.size() == 1 ? Argument(q[0]) : Argument(q)},
                                    {"axes", IfGiven(request.axes)},
                                    {"keepdims", request.keepdims},
                                    {"ddof", request.ddof},
                                    {"skip_nan", request.skip_nan},
                                    {"mask", request.with.empty() ? "" : request.with[0].name}}));
    }
    case Command::kRearrange:
      return ToText(Step("rearrange", {{"pattern", request.text}, {"sizes", request.sizes}}));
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

// A shell, and many a writer of safetensors, put "ch10" before "ch2".
void NoteNumbersOutOfOrder(const std::vector<std::string>& labels) {
  const auto descends = [](const std::string& a, const std::string& b) {
    return ::strverscmp(a.c_str(), b.c_str()) > 0;
  };
  if (std::ranges::is_sorted(labels, descends)) return;
  const auto without_digits = [](std::string text) {
    std::erase_if(text, absl::ascii_isdigit);
    return text;
  };
  const auto found = std::ranges::adjacent_find(labels, [&](const auto& a, const auto& b) {
    return a.size() > b.size() && descends(a, b) && without_digits(a) == without_digits(b);
  });
  if (found == labels.end()) return;
  Say(Cat(found[0], " is joined before ", found[1], "; to go by number, list them as in {1..64}"));
}

absl::StatusOr<Task> JoinAll(const Request& request, const Inputs& inputs) {
  Task task;
  std::vector<std::string> labels;
  std::vector<TensorName> others;
  for (const InputFile& file : inputs.files) {
    for (const Member* member : file.picked) {
      REAXIS_ASSIGN_OR_RETURN(Input input, file.Open(*member));
      labels.push_back(file.Label(*member));
      if (task.inputs.empty()) {
        task.member = member;
        task.name = member->name;
      } else if (const TensorSpec& first = task.inputs[0].spec;
                 CanJoin(request, first, input.spec)) {
        input.name = others.emplace_back(Cat("in", task.inputs.size()));
      } else {
        return Invalid(labels.back(), " is ", input.spec, ", and ", labels[0], " is ", first,
                       "; the dtypes and shapes must match",
                       request.command == Command::kConcat ? ", but along --axis" : "");
      }
      if (member->name != task.name || task.name.empty()) task.name = "result";
      task.inputs.push_back(std::move(input));
    }
  }
  if (task.inputs.empty()) return Invalid("the inputs hold no tensor");
  if (task.inputs.size() > kMaxInputs) {
    return Invalid("there are ", task.inputs.size(), " inputs, above the limit of ", kMaxInputs,
                   "; join them in groups, and concat those");
  }
  if (!request.name.empty()) task.name = request.name;
  if (!request.quiet) NoteNumbersOutOfOrder(labels);
  task.chain = ToText(Step(request.command == Command::kStack ? "stack" : "concat",
                           {{"tensors", others}, {"axis", request.axis}}));
  return task;
}

}  // namespace

absl::StatusOr<std::vector<Task>> MakeTasks(const Request& request, const Inputs& inputs,
                                            const Format* container) {
  std::vector<Task> tasks;
  if (request.joins()) {
    REAXIS_ASSIGN_OR_RETURN(tasks.emplace_back(), JoinAll(request, inputs));
  }
  const InputFile& file = inputs.files[0];
  const std::vector<Member>& members = file.contents.members;
  const std::vector<const Member*> others = inputs.Unpicked(file);
  const std::string chain = ChainOf(request);
  for (const Member& member : members) {
    const bool is_picked = !std::ranges::binary_search(others, &member);
    if (is_picked ? request.joins() : container == nullptr) continue;
    Task task = {&member, member.name, members.size() > 1 ? file.Label(member) : ""};
    if (is_picked) {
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
