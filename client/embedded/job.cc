#include "client/embedded/job.h"

#include <utility>

#include "core/base/status.h"
#include "core/exec/inputs.h"
#include "core/ops/input_checks.h"

namespace reaxis::embedded {
namespace {

// A call that holds less than this leaves too little in the pool to start a thread for.
constexpr Index kLeastWorthTrimming = Index{1} << 20;

class StandIn final : public Store {
 public:
  explicit StandIn(Index size) : size_(size) {}

  Access access() const override { return Access::kMemory; }
  Index size() const override { return size_; }
  absl::Status Read(Index, std::span<std::byte>) override { return Invalid("it has no data"); }

 private:
  const Index size_;
};

}  // namespace

Job::Job(std::shared_ptr<Runtime> runtime, double timeout)
    : runtime_(std::move(runtime)), timeout_(timeout) {}

void Job::Add(Input input) {
  if (input.encoding == Encoding::kImage) has_images_ = true;
  inputs_.push_back(std::move(input));
}

void Job::AddStandIn(std::string_view name, const TensorSpec& spec) {
  Input input{std::string(name), spec};
  // Planning says what is wrong with a spec that has no size, and that permute(@p) needs values.
  if (!MayGiveAxes(input)) input.store = std::make_shared<StandIn>(ByteSize(spec).value_or(0));
  Add(std::move(input));
}

absl::Status Job::Parse(std::string_view program, bool is_pipeline) {
  if (is_pipeline) {
    REAXIS_ASSIGN_OR_RETURN(program, runtime_->folder().Find(program));
  }
  text_ = program;
  REAXIS_ASSIGN_OR_RETURN(chain_, runtime_->chains().Parse(text_));
  runtime_->folder().AddTensors(*chain_, inputs_);
  if (!has_images_) return absl::OkStatus();
  return OpenImages(inputs_, runtime_->executor().options().max_pixels);
}

absl::Status Job::PlanFor(Access sink) {
  REAXIS_ASSIGN_OR_RETURN(
      plan_, runtime_->plans().MakePlan(text_, *chain_, inputs_, sink, runtime_->limits(),
                                        [this] { return Interruption(); }));
  return absl::OkStatus();
}

absl::Status Job::RunInto(Sink& sink, Index held_bytes, std::function<void(double)> progress) {
  const RunOptions options{.interrupt = [this] { return Interruption(); },
                           .progress = std::move(progress)};
  const Index memory = SaturatingAdd(plan_->cost.memory_bytes, held_bytes);
  MemoryGate::Reservation reservation(runtime_->gate());
  if (memory > 0) {
    const Clock::time_point arrival = Clock::now();
    REAXIS_RETURN_IF_ERROR(reservation.Take(memory, options.interrupt));
    queue_time_ = Clock::now() - arrival;
  }
  absl::Status status = runtime_->executor().Run(*plan_, inputs_, sink, options);
  if (memory >= kLeastWorthTrimming) runtime_->trimmer().NoteUse();
  return status;
}

absl::Status Job::Interruption() {
  if (runtime_->is_closed()) return absl::CancelledError("the engine was closed during the call");
  if (std::chrono::duration<double>(Clock::now() - start_).count() >= timeout_) {
    return absl::DeadlineExceededError(Cat("the call outlasted its timeout of ", timeout_, " s"));
  }
  return AskCaller();
}

}  // namespace reaxis::embedded
