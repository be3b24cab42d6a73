// One call from Python: its inputs are added, it is planned, and then it is described or run.
#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "client/python/core/runtime.h"

namespace reaxis::python {

// How a job reaches Python, which it does only on its own thread. A function returns false where
// Python raised, and the job then ends as ABORTED.
struct Callbacks {
  void* context = nullptr;
  bool (*read)(void* context, int input, Index offset, char* into, Index size) = nullptr;
  bool (*write)(void* context, int output, const char* data, Index size) = nullptr;
  bool (*report)(void* context, double fraction) = nullptr;
  bool (*handle_signals)(void* context) = nullptr;
};

class Job {
 public:
  // `timeout` is in seconds from now, and may be infinite.
  Job(std::shared_ptr<Runtime> runtime, const Callbacks& callbacks, double timeout);

  // `first` is the element at position 0 of each axis. The memory must outlive the job.
  void AddArray(std::string_view name, DType dtype, bool big_endian, const char* first, int rank,
                const Index* shape, const Index* strides);
  void AddImage(std::string_view name, const char* file, Index size);
  // An input whose bytes come from Callbacks::read, front to back.
  void AddStream(std::string_view name, const TensorSpec& spec);
  // An input that is planned for as an array, and never read.
  void AddStandIn(std::string_view name, const TensorSpec& spec);

  // `program` is a chain or the name of a pipeline. Adds the resident tensors that it reads, and
  // reads the header of each image.
  absl::Status Parse(std::string_view program, bool is_pipeline);
  // Streamed results go to Callbacks::write, after the last read of any stream.
  absl::Status MakePlan(bool streams_results);

  // These two need Parse alone.
  const Chain& chain() const { return *chain_; }
  const std::vector<Input>& inputs() const { return inputs_; }

  const Plan* plan() const { return plan_.get(); }
  const std::vector<OutputSpec>& outputs() const { return plan_->outputs; }
  Description Describe() const { return reaxis::Describe(*chain_, *plan_); }

  // Unless the results are streamed, each needs room, in order.
  void AddRoom(char* data, Index size);
  // `slab_bytes` is what Python will hold for the streams, which counts toward the memory limit.
  absl::Status Run(Index slab_bytes, bool reports);
  double queue_seconds() const { return queue_time_.count(); }

 private:
  using Clock = std::chrono::steady_clock;

  absl::Status Interruption();

  const std::shared_ptr<Runtime> runtime_;
  const Callbacks callbacks_;
  const double timeout_;
  const Clock::time_point start_ = Clock::now();
  const std::thread::id thread_ = std::this_thread::get_id();
  Clock::time_point signals_handled_ = start_;
  std::atomic<bool> raised_ = false;
  std::chrono::duration<double> queue_time_{};
  std::string text_;
  std::vector<Input> inputs_;
  bool has_images_ = false;
  std::shared_ptr<const Chain> chain_;
  Access sink_ = Access::kMemory;
  std::shared_ptr<const Plan> plan_;
  absl::InlinedVector<std::span<std::byte>, 2> rooms_;
};

}  // namespace reaxis::python
