#include "client/python/core/job.h"

#include <unistd.h>

#include <utility>

#include "core/base/status.h"
#include "core/exec/inputs.h"
#include "core/io/memory.h"
#include "core/ops/input_checks.h"

namespace reaxis::python {
namespace {

// Python runs a signal's handler only with the GIL, which a busy thread takes 5 ms to give up.
constexpr std::chrono::milliseconds kTimeBetweenSignalChecks{40};
// A call that holds less than this leaves too little in the pool to start a thread for.
constexpr Index kLeastWorthTrimming = Index{1} << 20;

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

// Planning says what is wrong with a spec that has no size.
Index SizeOrZero(const TensorSpec& spec) { return ByteSize(spec).value_or(0); }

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

class StandIn final : public Store {
 public:
  explicit StandIn(Index size) : size_(size) {}

  Access access() const override { return Access::kMemory; }
  Index size() const override { return size_; }
  absl::Status Read(Index, std::span<std::byte>) override { return Invalid("it has no data"); }

 private:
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

Job::Job(std::shared_ptr<Runtime> runtime, const Callbacks& callbacks, double timeout)
    : runtime_(std::move(runtime)), callbacks_(callbacks), timeout_(timeout) {}

void Job::AddArray(std::string_view name, DType dtype, bool big_endian, const char* first, int rank,
                   const Index* shape, const Index* strides) {
  Input& input = inputs_.emplace_back();
  input.name = name;
  input.spec = {dtype, Shape(shape, shape + rank)};
  input.big_endian = big_endian;
  input.strides.assign(strides, strides + rank);
  const StridedReach reach = ReachOf(input.spec, input.strides);
  const std::span bytes(first - reach.first, reach.size);
  input.store = std::make_shared<MemoryStore>(SharedBytes{std::as_bytes(bytes)});
}

void Job::AddImage(std::string_view name, const char* file, Index size) {
  inputs_.push_back(Input::FromImage(std::as_bytes(std::span(file, size)), std::string(name)));
  has_images_ = true;
}

void Job::AddStream(std::string_view name, const TensorSpec& spec) {
  auto store = std::make_shared<PythonStream>(callbacks_, inputs_.size(), SizeOrZero(spec));
  inputs_.push_back({std::string(name), spec, std::move(store)});
}

void Job::AddStandIn(std::string_view name, const TensorSpec& spec) {
  Input& input = inputs_.emplace_back(Input{std::string(name), spec});
  // Without a store, planning says that permute(@p) needs the values.
  if (!MayGiveAxes(input)) input.store = std::make_shared<StandIn>(SizeOrZero(spec));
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

absl::Status Job::MakePlan(bool streams_results) {
  sink_ = streams_results ? Access::kSequential : Access::kMemory;
  REAXIS_ASSIGN_OR_RETURN(
      plan_, runtime_->plans().MakePlan(text_, *chain_, inputs_, sink_, runtime_->limits(),
                                        [this] { return Interruption(); }));
  return absl::OkStatus();
}

void Job::AddRoom(char* data, Index size) {
  rooms_.push_back(std::as_writable_bytes(std::span(data, size)));
}

absl::Status Job::Run(Index slab_bytes, bool reports) {
  REAXIS_CHECK(sink_ == Access::kSequential || rooms_.size() == plan_->outputs.size());
  RunOptions options{.interrupt = [this] { return Interruption(); }};
  if (reports) {
    options.progress = [this](double fraction) {
      if (!raised_ && !CallPython(callbacks_.report, callbacks_.context, fraction)) raised_ = true;
    };
  }
  const Index memory = SaturatingAdd(plan_->cost.memory_bytes, slab_bytes);
  MemoryGate::Reservation reservation(runtime_->gate());
  if (memory > 0) {
    const Clock::time_point arrival = Clock::now();
    REAXIS_RETURN_IF_ERROR(reservation.Take(memory, options.interrupt));
    queue_time_ = Clock::now() - arrival;
  }
  PythonSink sink(sink_, callbacks_, rooms_);
  const absl::Status status = runtime_->executor().Run(*plan_, inputs_, sink, options);
  if (memory >= kLeastWorthTrimming) runtime_->trimmer().NoteUse();
  return status.ok() ? Unless(!raised_) : status;
}

absl::Status Job::Interruption() {
  if (runtime_->is_closed()) return absl::CancelledError("the engine was closed during the call");
  const Clock::time_point now = Clock::now();
  if (std::chrono::duration<double>(now - start_).count() >= timeout_) {
    return absl::DeadlineExceededError(Cat("the call outlasted its timeout of ", timeout_, " s"));
  }
  if (std::this_thread::get_id() == thread_ && now >= signals_handled_ + kTimeBetweenSignalChecks) {
    signals_handled_ = now;
    // Only the main thread runs handlers.
    const bool may_handle = !raised_ && ::gettid() == ::getpid();
    if (may_handle && !callbacks_.handle_signals(callbacks_.context)) raised_ = true;
  }
  return Unless(!raised_);
}

}  // namespace reaxis::python
