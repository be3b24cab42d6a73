// The part of Tasks that follows --rule and --rules.
#include <algorithm>

#include "client/cli/tasks.h"
#include "client/cli/terminal.h"
#include "core/base/status.h"
#include "core/ops/names.h"

namespace reaxis::cli {
namespace {

// Counts what the rules and their outputs keep in memory, before the outputs' names are made.
absl::Status CountRules(std::span<const Rule> rules, const Matching& matching,
                        HeaderBudget& budget) {
  // A parsed chain takes up to this much for each byte of its text.
  constexpr Index kChainBytes = 128;
  for (const Rule& rule : rules) {
    budget.Add(Index{2 * sizeof(Rule)} + std::ssize(rule.program) * kChainBytes);
  }
  for (const RuleMatch& match : matching.matches()) {
    for (const NamePattern& output : match.rule->outputs) {
      budget.AddTensors(1, static_cast<Index>(output.SizeWith(match.star)));
    }
  }
  return budget.Check();
}

void NoteUnusedInputs(const Rule& rule) {
  for (const Rule::Operand& input : std::span(rule.inputs).subspan(1)) {
    if (Reads(rule.chain, input.name)) continue;
    Say(Cat(rule.Label(), " does not use @", Printable(input.name), ", which is left out"));
  }
}

}  // namespace

absl::StatusOr<Tasks> Tasks::MakeByRules(const Request& request, const Inputs& inputs,
                                         const Format* format, HeaderBudget& budget) {
  Tasks made(request, inputs);
  const InputFile& file = inputs.files[0];
  std::vector<std::string_view> names;
  names.reserve(file.picked.size());
  for (const Member* member : file.picked) names.push_back(member->name);
  if (names.size() == 1 && names[0].empty()) {
    return Invalid(InputName(file.path), " holds one tensor, without a name, and rules go by ",
                   "names; reaxis apply runs a chain on it");
  }
  REAXIS_ASSIGN_OR_RETURN(made.matching_, Matching::Make(request.rules, std::move(names)));
  REAXIS_RETURN_IF_ERROR(CountRules(request.rules, *made.matching_, budget));
  for (const Rule& rule : request.rules) made.rule_programs_.push_back({rule.chain, rule.program});

  if (!request.drop_others) {
    for (std::size_t i = 0; i < file.picked.size(); ++i) {
      if (!made.matching_->IsTaken(i)) made.tasks_.push_back({file.picked[i], Task::kTransform});
    }
    const bool carries = format != nullptr && format->container;
    for (const Member* member : inputs.Unpicked(file)) {
      made.AddUnpicked(*member, carries ? format : nullptr);
    }
  }
  std::vector<std::string_view> kept;
  kept.reserve(made.tasks_.size());
  for (const Task& task : made.tasks_) kept.push_back(task.member->name);
  REAXIS_RETURN_IF_ERROR(made.matching_->CheckOutputsDiffer(kept));

  // A rule's outputs stand where its first input stood.
  for (const RuleMatch& match : made.matching_->matches()) {
    made.tasks_.push_back({&made.InputOfRule(match, 0), Task::kTransform, &match});
  }
  std::ranges::sort(made.tasks_, {}, [](const Task& t) { return std::pair(t.member, t.match); });
  for (Task& task : made.tasks_) {
    if (task.kind == Task::kTransform) REAXIS_RETURN_IF_ERROR(made.Settle(task, format));
  }
  if (request.quiet) return made;
  for (const std::string& note : made.matching_->notes()) Say(note);
  for (const Rule& rule : request.rules) NoteUnusedInputs(rule);
  return made;
}

// What keeps its elements is copied as it is stored, so it may be of a dtype that no chain takes.
absl::Status Tasks::Settle(Task& task, const Format* format) {
  const InputFile& file = inputs_->files[0];
  const Rule* rule = task.match != nullptr ? task.match->rule : nullptr;
  const bool computes = rule != nullptr && (!rule->program.empty() || rule->outputs.size() > 1);
  const bool recodes = task.member->tensor.ok() && HasChunkOptions(request_->write);
  if (!computes && !recodes && format == file.contents.format &&
      task.member->stored.bytes != nullptr) {
    task.kind = Task::kPassOn;
    if (rule == nullptr) return absl::OkStatus();
    renamed_.emplace_back(*task.member).name = rule->outputs[0].With(task.match->star);
    task.member = &renamed_.back();
    return absl::OkStatus();
  }
  if (rule == nullptr) return file.Open(*task.member).status();
  for (std::size_t i = 0; i < rule->inputs.size(); ++i) {
    const absl::Status status = file.Open(InputOfRule(*task.match, i)).status();
    if (!status.ok()) return WithContext(rule->Label(), status);
  }
  return absl::OkStatus();
}

const Member& Tasks::InputOfRule(const RuleMatch& match, std::size_t input) const {
  return *inputs_->files[0].picked[matching_->InputOf(match, input)];
}

absl::Status Tasks::NameByRule(const Task& task, std::span<OutputSpec> outputs) const {
  const std::vector<NamePattern>& names = task.match->rule->outputs;
  if (names.size() != outputs.size()) {
    return About(task, Invalid("the rule names ", Counted(std::ssize(names), "output"), " for ",
                               Counted(std::ssize(outputs), "result"), "; a chain gives several ",
                               "by a last step such as split(3), or a list such as @a, @b"));
  }
  for (std::size_t i = 0; i < names.size(); ++i) outputs[i].name = names[i].With(task.match->star);
  return absl::OkStatus();
}

}  // namespace reaxis::cli
