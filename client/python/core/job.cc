#include "client/python/core/job.h"

#include <unistd.h>

#include <utility>

#include "core/base/status.h"
#include "core/io/memory.h"
#include "core/ops/input_checks.h"

namespace reaxis::python {
namespace {

// Python runs a signal's handler only with the GIL, which a busy thread takes 5 ms to give up.
constexpr std::chrono::milliseconds kTimeBetweenSignalChecks{40};

absl::Status Unless(bool succeeded) {
  return succeeded ? absl::OkStatus() : absl::AbortedError("Python raised an exception");
}

// At exit, Python before 3.14 ends a daemon thread that asks for the GIL by unwinding its stack,
// which neither the core nor the binding survives. So the thread sleeps, as later releases have it.
template <typename Callback, typename... Arguments>
bool CallPython(Callback callback, Arguments... arguments) {
  try {
    return callback(arguments...);
  } catch (...) {
    for (;;) ::pause();
  }
}

class PythonStream final : public Store {
 public:
  PythonStream(const Callbacks& callbacks, int input, Index size)
      : callbacks_(callbacks), input_(input), size_(size) {}

  Access access() const override { return Access::kSequential; }
  Index size() const override { return size_; }
  absl::Status Read(Index offset, std::span<std::byte> into) override {
    return Unless(CallPython(callbacks_.read, callbacks_.context, input_, offset,
                             reinterpret_cast<char*>(into.data()), std::ssize(into)));
  }

 private:
  const Callbacks& callbacks_;
  const int input_;
  const Index size_;
};

class PythonSink final : public Sink {
 public:
  PythonSink(Access access, const Callbacks& callbacks, std::span<const std::span<std::byte>> rooms)
      : access_(access), callbacks_(callbacks), rooms_(rooms) {}

  Access access() const override { return access_; }
  absl::Status Begin(std::span<const OutputSpec>) override { return absl::OkStatus(); }
  std::span<std::byte> memory(int output) override { return rooms_[output]; }
  absl::Status Write(int output, Index, const SharedBytes& data) override {
    return Unless(CallPython(callbacks_.write, callbacks_.context, output,
                             reinterpret_cast<const char*>(data.bytes.data()),
                             std::ssize(data.bytes)));
  }

 private:
  const Access access_;
  const Callbacks& callbacks_;
  const std::span<const std::span<std::byte>> rooms_;
};

}  // namespace

Job::Job(std::shared_ptr<embedded::Runtime> runtime, const Callbacks& callbacks, double timeout)
    : embedded::Job(std::move(runtime), timeout), callbacks_(callbacks) {}

void Job::AddArray(std::string_view name, DType dtype, bool big_endian, const char* first, int rank,
                   const Index* shape, const Index* strides) {
  Input input{std::string(name), {dtype, Shape(shape, shape + rank)}};
  input.big_endian = big_endian;
  input.strides.assign(strides, strides + rank);
  const StridedReach reach = ReachOf(input.spec, input.strides);
  const std::span bytes(first - reach.first, reach.size);
  input.store = std::make_shared<MemoryStore>(SharedBytes{std::as_bytes(bytes)});
  Add(std::move(input));
}

void Job::AddImage(std::string_view name, const char* file, Index size) {
  Add(Input::FromImage(std::as_bytes(std::span(file, size)), std::string(name)));
}

void Job::AddStream(std::string_view name, const TensorSpec& spec) {
  // Planning says what is wrong with a spec that has no size.
  const Index size = ByteSize(spec).value_or(0);
  Add({std::string(name), spec, std::make_shared<PythonStream>(callbacks_, inputs().size(), size)});
}

absl::Status Job::MakePlan(bool streams_results) {
  sink_ = streams_results ? Access::kSequential : Access::kMemory;
  return PlanFor(sink_);
}

void Job::AddRoom(char* data, Index size) {
  rooms_.push_back(std::as_writable_bytes(std::span(data, size)));
}

absl::Status Job::Run(Index slab_bytes, bool reports) {
  REAXIS_CHECK(sink_ == Access::kSequential || rooms_.size() == outputs().size());
  std::function<void(double)> progress;
  if (reports) {
    progress = [this](double fraction) {
      if (!raised_ && !CallPython(callbacks_.report, callbacks_.context, fraction)) raised_ = true;
    };
  }
  PythonSink sink(sink_, callbacks_, rooms_);
  REAXIS_RETURN_IF_ERROR(RunInto(sink, slab_bytes, std::move(progress)));
  return Unless(!raised_);
}

absl::Status Job::AskCaller() {
  const Clock::time_point now = Clock::now();
  if (std::this_thread::get_id() == thread_ && now >= signals_handled_ + kTimeBetweenSignalChecks) {
    signals_handled_ = now;
    // Only the main thread runs handlers.
    const bool may_handle = !raised_ && ::gettid() == ::getpid();
    if (may_handle && !callbacks_.handle_signals(callbacks_.context)) raised_ = true;
  }
  return Unless(!raised_);
}

}  // namespace reaxis::python
