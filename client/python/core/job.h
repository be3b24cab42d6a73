// One call from Python, with what only that has: strided arrays, streams, progress and signals.
// Nothing in this folder's C++ sees Python itself.
#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <span>
#include <string_view>
#include <thread>

#include "absl/container/inlined_vector.h"
#include "client/embedded/job.h"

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

class Job final : public embedded::Job {
 public:
  Job(std::shared_ptr<embedded::Runtime> runtime, const Callbacks& callbacks, double timeout);

  // `first` is the element at position 0 of each axis. The memory must outlive the job.
  void AddArray(std::string_view name, DType dtype, bool big_endian, const char* first, int rank,
                const Index* shape, const Index* strides);
  void AddImage(std::string_view name, const char* file, Index size);
  // An input whose bytes come from Callbacks::read, front to back.
  void AddStream(std::string_view name, const TensorSpec& spec);

  // Streamed results go to Callbacks::write, after the last read of any stream.
  absl::Status MakePlan(bool streams_results);
  // Unless the results are streamed, each needs room, in order.
  void AddRoom(char* data, Index size);
  // `slab_bytes` is what Python will hold for the streams.
  absl::Status Run(Index slab_bytes, bool reports);

 private:
  absl::Status AskCaller() override;

  const Callbacks callbacks_;
  const std::thread::id thread_ = std::this_thread::get_id();
  Clock::time_point signals_handled_ = Clock::now();
  std::atomic<bool> raised_ = false;
  Access sink_ = Access::kMemory;
  absl::InlinedVector<std::span<std::byte>, 2> rooms_;
};

}  // namespace reaxis::python
