// One call of an Engine in Python or Node: its inputs are added, it is planned, and then it is
// described or run. Each language derives its own, to say when the caller gives up.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "client/embedded/runtime.h"

namespace reaxis::embedded {

class Job {
 public:
  using Clock = std::chrono::steady_clock;

  // `timeout` is in seconds from now, and may be infinite.
  Job(std::shared_ptr<Runtime> runtime, double timeout);
  virtual ~Job() = default;

  void Add(Input input);
  // An input that is planned for as an array, and never read.
  void AddStandIn(std::string_view name, const TensorSpec& spec);

  // `program` is a chain or the name of a pipeline. Adds the resident tensors that it reads, and
  // reads the header of each image.
  absl::Status Parse(std::string_view program, bool is_pipeline);
  absl::Status PlanFor(Access sink);

  // These two need Parse alone.
  const Chain& chain() const { return *chain_; }
  const std::vector<Input>& inputs() const { return inputs_; }

  const Plan* plan() const { return plan_.get(); }
  const std::vector<OutputSpec>& outputs() const { return plan_->outputs; }
  Description Describe() const { return reaxis::Describe(*chain_, *plan_); }

  // Waits for its share of the memory first. `held_bytes` is what the caller will hold for the run,
  // which counts toward that share.
  absl::Status RunInto(Sink& sink, Index held_bytes = 0, std::function<void(double)> progress = {});
  double queue_seconds() const { return queue_time_.count(); }

 protected:
  const std::shared_ptr<Runtime>& runtime() const { return runtime_; }
  // An error once the engine is closed, the time is up or the caller has given up.
  absl::Status Interruption();

 private:
  // Asked as RunOptions::interrupt is. An error ends the job.
  virtual absl::Status AskCaller() = 0;

  const std::shared_ptr<Runtime> runtime_;
  const double timeout_;
  const Clock::time_point start_ = Clock::now();
  std::chrono::duration<double> queue_time_{};
  std::string text_;
  std::vector<Input> inputs_;
  bool has_images_ = false;
  std::shared_ptr<const Chain> chain_;
  std::shared_ptr<const Plan> plan_;
};

}  // namespace reaxis::embedded
