#include "client/cli/transform.h"

#include <algorithm>
#include <set>

#include "client/cli/labels/labeller.h"
#include "client/cli/terminal.h"
#include "core/base/status.h"
#include "core/tensor/shape.h"

namespace reaxis::cli {
namespace {

// Of inputs or of outputs.
Index TotalBytes(const auto& tensors) {
  Index bytes = 0;
  for (const auto& tensor : tensors) bytes = SaturatingAdd(bytes, DataBytes(tensor.spec));
  return bytes;
}

}  // namespace

absl::Status Transform(const Request& request, const Inputs& files, Runner& runner,
                       const Tasks& tasks, const Destination& destination, Contents contents) {
  ProgressBar bar("working", !request.quiet && !destination.streams_to_terminal());
  const auto run = [&](const Task& task, Sink& sink) {
    const Job& job = contents.jobs[&task - tasks.all().data()];
    return tasks.About(task, runner.Run(tasks.ProgramOf(task), tasks.InputsOf(task), sink,
                                        {.progress = job.progress}, TotalBytes(job.outputs)));
  };
  std::set<std::string> noted;
  Labeller labeller(request, files, runner, destination.format, contents.jobs);
  contents.jobs.reserve(tasks.all().size());
  for (const Task& task : tasks.all()) {
    Job& job = contents.jobs.emplace_back(Job{.member = task.member, .role = tasks.RoleOf(task)});
    if (task.kind == Task::kPassOn) {
      job.progress = bar.AddPart(task.member->stored.bytes->size());
      labeller.AddPassedOn();
      continue;
    }
    const std::vector<Input> inputs = tasks.InputsOf(task);
    const auto resolved = runner.Resolve(tasks.ProgramOf(task), inputs);
    if (!resolved.ok()) return tasks.About(task, resolved.status());
    if (!request.quiet) SaySurprises(*resolved, noted);
    job.outputs = resolved->outputs;
    REAXIS_RETURN_IF_ERROR(tasks.NameOutputs(task, job.outputs));
    job.progress = bar.AddPart(std::max(TotalBytes(inputs), TotalBytes(job.outputs)));
    job.run = [&run, &task](Sink& sink) { return run(task, sink); };
    labeller.Add(inputs, *resolved);
  }
  labeller.Finish();
  return Write(contents, destination, request.quiet);
}

}  // namespace reaxis::cli
