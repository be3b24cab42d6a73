#include "client/cli/tasks.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "absl/strings/ascii.h"
#include "client/cli/picking.h"
#include "client/cli/terminal.h"
#include "core/base/status.h"
#include "core/formats/variables/packing.h"
#include "core/ops/chain_text.h"
#include "core/ops/names.h"
#include "core/tensor/dtype.h"

namespace reaxis::cli {
namespace {

Chain ChainOfCommand(const Request& request, const Chain& written) {
  switch (request.command) {
    case Command::kPermute:
      return ChainOf({Step("permute", {{"axes", request.axes}, {"inverse", request.inverse}})});
    case Command::kReduce: {
      const std::vector<double>& q = request.quantiles;
      const TensorName mask = request.with.empty() ? "" : request.with[0].name;
      return ChainOf({Step("reduce", {{"op", request.ops},
                                      {"q", q.size() == 1 ? Argument(q[0]) : Argument(q)},
                                      {"axes", request.axes},
                                      {"keepdims", request.keepdims},
                                      {"ddof", request.ddof},
                                      {"skip_nan", request.skip_nan},
                                      {"mask", mask}})});
    }
    case Command::kRearrange:
      return ChainOf({Step("rearrange", {{"pattern", request.text}, {"sizes", request.sizes}})});
    default:
      return written;
  }
}

// The engine checks this too, but among a thousand inputs only a file's name helps.
bool CanJoin(const Request& request, Index along, const TensorSpec& first, TensorSpec other) {
  const Index rank = Rank(first.shape);
  if (request.command == Command::kConcat && Rank(other.shape) == rank) {
    if (along < -rank || along >= rank) return true;  // Resolve reports the axis.
    const Index axis = (along + rank) % rank;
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

}  // namespace

absl::Status Tasks::AddJoin() {
  const Request& request = *request_;
  std::vector<std::string> labels;
  std::vector<TensorName> others;
  std::size_t count = 0;
  Index axis = request.axis;
  for (const InputFile& file : inputs_->files) count += file.picked.size();
  if (count == 0) return Invalid("the inputs hold no tensor");
  if (count > kMaxInputs && !request.each) {
    return Invalid("there are ", count, " inputs, above the limit of ", kMaxInputs,
                   "; join them in groups, and concat those");
  }
  for (const InputFile& file : inputs_->files) {
    for (const Member* member : file.picked) {
      REAXIS_ASSIGN_OR_RETURN(Input input, file.Open(*member));
      labels.push_back(file.Label(*member));
      if (joined_.empty()) {
        tasks_.push_back({member, Task::kJoin});
        joined_name_ = member->name;
        if (!request.axis_name.empty()) {
          const auto found = FindAxis(LabelsOfInput(input.axis_names, true), request.axis_name);
          REAXIS_RETURN_IF_ERROR(WithContext(labels[0], found.status()));
          axis = *found;
        }
      } else if (const TensorSpec& first = joined_[0].spec;
                 request.each || CanJoin(request, axis, first, input.spec)) {
        input.name = others.emplace_back(Cat("in", joined_.size()));
      } else {
        return Invalid(labels.back(), " is ", input.spec, ", and ", labels[0], " is ", first,
                       "; the dtypes and shapes must match",
                       request.command == Command::kConcat ? ", but along --axis" : "");
      }
      if (member->name != joined_name_ || joined_name_.empty()) joined_name_ = "result";
      joined_.push_back(std::move(input));
    }
  }
  if (!request.quiet) NoteNumbersOutOfOrder(labels);
  if (const std::optional<Batch>& batch = inputs_->batch) {
    joined_ = {batch->tensor};
    program_.chain = batch->join;
    return absl::OkStatus();
  }
  program_.chain = ChainOf({Step(request.command == Command::kStack ? "stack" : "concat",
                                 {{"tensors", others}, {"axis", axis}})});
  return absl::OkStatus();
}

// A checkpoint keeps counters and positions among its weights, and a cast of all would spoil them.
void Tasks::NoteRoundedIntegers() const {
  const InputFile& file = inputs_->files[0];
  if (file.picked.size() < 2) return;
  for (const Step* step : AllSteps(program_.chain)) {
    if (step->name() != "cast") continue;
    const auto cast = step->Get<DType>("dtype");
    std::vector<const Member*> rounded;
    for (const Member* member : file.picked) {
      const DType dtype = member->tensor->spec.dtype;
      if (IsInteger(dtype) && !Holds(cast, dtype)) rounded.push_back(member);
    }
    if (rounded.empty()) continue;
    Say(Cat(InputName(file.path), ": the cast to ", cast, " may change the integers of ",
            FewNames(rounded), " (--only floats leaves them as they are)"));
    return;
  }
}

void Tasks::AddUnpicked(const Member& member, const Format* container) {
  const InputFile& file = inputs_->files[0];
  if (container == nullptr) return;
  // A coordinate may have to be sliced as the data is.
  const bool may_change = member.tensor.ok() && file.IsCoordinate(member);
  if (container == file.contents.format && member.stored.bytes != nullptr && !may_change) {
    tasks_.push_back({&member, Task::kPassOn});
  } else if (member.packed != nullptr && container->has_labels()) {
    tasks_.push_back({&member, Task::kConvertPacked});
  } else if (member.tensor.ok()) {
    tasks_.push_back({&member, Task::kConvert});
    if (member.packed != nullptr && !request_->quiet) {
      Say(Cat(InputName(file.path), ": ", NoteOnUnpacked(std::array{&member})));
    }
  } else {
    // Data goes missing, so this is said even under --quiet.
    Say(Cat(file.Label(member), " is left out: ", member.tensor.status().message()));
  }
}

absl::StatusOr<Tasks> Tasks::Make(const Request& request, const Chain& chain, const Inputs& inputs,
                                  const Format* container) {
  Tasks made(request, inputs);
  const InputFile& file = inputs.files[0];
  made.tasks_.reserve(file.contents.members.size() + 1);
  if (request.joins()) {
    REAXIS_RETURN_IF_ERROR(made.AddJoin());
  } else if (!request.name.empty() && file.picked.size() > 1) {
    return Invalid("--name names one result, and there are ", file.picked.size(),
                   " tensors; pick one with --tensor");
  } else {
    made.program_.chain = ChainOfCommand(request, chain);
  }
  if (!request.client.addresses.empty() && !request.each) {
    // A server's errors then point into the text as the user wrote it.
    made.program_.text = request.has_chain() ? request.text : ToText(made.program_.chain);
    made.program_.pipeline = request.pipeline;
  }
  const std::vector<const Member*> others = inputs.Unpicked(file);
  for (const Member& member : file.contents.members) {
    if (!std::ranges::binary_search(others, &member)) {
      if (request.joins()) continue;
      if (absl::Status status = file.Open(member).status(); !status.ok()) {
        if (member.variable == nullptr || file.picked.size() == 1) return status;
        return Invalid(status.message(), "; with --exclude, the other tensors can be read");
      }
      made.tasks_.push_back({&member, Task::kTransform});
    } else {
      made.AddUnpicked(member, container);
    }
  }
  if (request.quiet) return made;
  if (request.has_chain()) made.NoteRoundedIntegers();
  const bool narrowed = !request.excluded.empty() || request.only_floats;
  if (request.command == Command::kConvert && narrowed && container != nullptr && !others.empty()) {
    Say("the tensors that are not picked are written too (--drop-others leaves them out)");
  }
  return made;
}

const Program& Tasks::ProgramOf(const Task& task) const {
  if (task.match != nullptr) return rule_programs_[task.match->rule->number - 1];
  return task.is_picked() ? program_ : no_steps_;
}

std::vector<Input> Tasks::InputsOf(const Task& task) const {
  if (task.kind == Task::kJoin) return joined_;
  if (task.kind == Task::kConvertPacked) return {*task.member->packed};
  std::vector<Input> inputs = {*task.member->tensor};
  if (task.kind != Task::kTransform) return inputs;
  if (task.match != nullptr) {
    inputs.clear();
    for (const Rule::Operand& operand : task.match->rule->inputs) {
      const Member& member = InputOfRule(*task.match, inputs.size());
      inputs.emplace_back(*member.tensor).name = operand.name;
    }
  }
  const Chain& chain = ProgramOf(task).chain;
  for (const Input& named : inputs_->named) {
    if (!by_rules() || Reads(chain, named.name)) inputs.push_back(named);
  }
  inputs_->folder.AddTensors(chain, inputs);
  return inputs;
}

Job::Role Tasks::RoleOf(const Task& task) const {
  if (!task.is_picked()) return Job::kGoesAlong;
  const Program& program = ProgramOf(task);
  return program.pipeline.empty() && AllSteps(program.chain).empty() ? Job::kCopied
                                                                     : Job::kComputed;
}

const std::string& Tasks::NameOf(const Task& task) const {
  if (task.is_picked() && !request_->name.empty()) return request_->name;
  return task.kind == Task::kJoin ? joined_name_ : task.member->name;
}

absl::Status Tasks::NameOutputs(const Task& task, std::span<OutputSpec> outputs) const {
  if (task.match != nullptr) return NameByRule(task, outputs);
  const std::string& name = NameOf(task);
  const bool several = outputs.size() > 1;
  if (tasks_.size() > 1 || (!name.empty() && (!several || !request_->name.empty()))) {
    for (OutputSpec& output : outputs) output.name = several ? Cat(name, ".", output.name) : name;
  }
  return absl::OkStatus();
}

absl::Status Tasks::About(const Task& task, const absl::Status& status) const {
  const InputFile& file = inputs_->files[0];
  if (!status.ok() && task.match != nullptr) {
    const Rule& rule = *task.match->rule;
    return WithContext(Cat(rule.Label(), ": ", file.Label(*task.member)), rule.Located(status));
  }
  if (status.ok() || task.kind == Task::kJoin || file.contents.members.size() < 2) return status;
  return WithContext(file.Label(*task.member), status);
}

}  // namespace reaxis::cli
