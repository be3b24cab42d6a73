// From a command and its inputs to the chains that do its work.
#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "client/cli/inputs.h"
#include "client/cli/request.h"
#include "client/cli/runner.h"
#include "core/rules/matching.h"

namespace reaxis::cli {

// What becomes of one tensor of a file, or of all the inputs of stack or concat. A file may have a
// million tensors, so the rest is worked out by Tasks when it is needed.
struct Task {
  enum Kind {
    kTransform,      // The command's chain runs on it.
    kJoin,           // It is the first of the tensors that are joined.
    kConvert,        // It was not picked, and is read and written again.
    kConvertPacked,  // The same with its stored numbers, for its attributes go along.
    kPassOn,         // It was not picked, and is copied as it is stored.
  };

  bool is_picked() const { return kind == kTransform || kind == kJoin; }

  const Member* member = nullptr;
  Kind kind = kTransform;
  const RuleMatch* match = nullptr;  // If a rule takes it, and perhaps other tensors with it.
};

// The arguments of Make must outlive it.
class Tasks {
 public:
  // `chain` is the one that the request's text holds, if any. With a `container` to write, the
  // first file's members that were not picked go along.
  static absl::StatusOr<Tasks> Make(const Request& request, const Chain& chain,
                                    const Inputs& inputs, const Format* container);
  // For a request with rules. `format` is the one to write, or null.
  static absl::StatusOr<Tasks> MakeByRules(const Request& request, const Inputs& inputs,
                                           const Format* format, HeaderBudget& budget);

  const std::vector<Task>& all() const { return tasks_; }

  const Program& ProgramOf(const Task& task) const;
  std::vector<Input> InputsOf(const Task& task) const;
  Job::Role RoleOf(const Task& task) const;
  // The name that the result keeps. It may be empty.
  const std::string& NameOf(const Task& task) const;
  // Gives a run's outputs the names that a rule gives them. Without one, a tensor keeps its name.
  // Several results of it are named as the chain names them, and among other tensors, or with
  // --name, after both.
  absl::Status NameOutputs(const Task& task, std::span<OutputSpec> outputs) const;
  // Says which tensor an error is about, where a file has several.
  absl::Status About(const Task& task, const absl::Status& status) const;

  bool by_rules() const { return matching_.has_value(); }
  const Member& InputOfRule(const RuleMatch& match, std::size_t input) const;

 private:
  Tasks(const Request& request, const Inputs& inputs) : request_(&request), inputs_(&inputs) {}

  absl::Status AddJoin();
  void AddUnpicked(const Member& member, const Format* container);
  absl::Status Settle(Task& task, const Format* format);
  absl::Status NameByRule(const Task& task, std::span<OutputSpec> outputs) const;
  void NoteRoundedIntegers() const;

  const Request* request_;
  const Inputs* inputs_;
  std::vector<Task> tasks_;
  Program program_;
  Program no_steps_;
  std::vector<Input> joined_;
  std::string joined_name_;
  std::optional<Matching> matching_;
  std::vector<Program> rule_programs_;
  std::deque<Member> renamed_;
};

}  // namespace reaxis::cli
