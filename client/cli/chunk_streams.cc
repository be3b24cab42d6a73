#include "client/cli/chunk_streams.h"

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <optional>
#include <thread>
#include <utility>
#include <vector>

#include "core/base/status.h"
#include "core/io/chunked.h"

namespace reaxis::cli {
namespace {

// Passes bytes from one thread to another, which copies them while the first waits.
class Channel {
 public:
  absl::Status Send(std::span<const std::byte> bytes) {
    std::unique_lock lock(mutex_);
    offered_ = bytes;
    changed_.notify_all();
    changed_.wait(lock, [&] { return offered_.empty() || !end_.ok(); });
    return std::exchange(offered_, {}).empty() ? absl::OkStatus() : end_;
  }

  absl::Status Receive(std::span<std::byte> into) {
    std::unique_lock lock(mutex_);
    while (!into.empty()) {
      changed_.wait(lock, [&] { return !offered_.empty() || !end_.ok(); });
      if (!end_.ok()) return end_;
      const std::size_t count = std::min(into.size(), offered_.size());
      std::ranges::copy(offered_.first(count), into.begin());
      into = into.subspan(count);
      offered_ = offered_.subspan(count);
      if (offered_.empty()) changed_.notify_all();
    }
    return absl::OkStatus();
  }

  // Fails whatever waits or comes later, with the first reason that is given.
  void Close(const absl::Status& reason) {
    const std::lock_guard lock(mutex_);
    end_.Update(reason);
    end_.Update(absl::CancelledError("the stream has ended"));
    changed_.notify_all();
  }

  absl::Status reason() {
    const std::lock_guard lock(mutex_);
    return end_;
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::span<const std::byte> offered_;
  absl::Status end_;
};

// A run on a thread of its own, which is at one end of the channel.
class BackgroundRun {
 public:
  BackgroundRun(Executor& executor, Plan plan) : executor_(executor), plan_(std::move(plan)) {}
  ~BackgroundRun() { channel.Close(absl::OkStatus()); }

  // Does nothing if it has started. `sink` must outlive it.
  void Start(std::vector<Input> inputs, Sink& sink) {
    if (std::exchange(has_started_, true)) return;
    thread_ = std::jthread([this, inputs = std::move(inputs), &sink] {
      status_ = executor_.Run(plan_, inputs, sink, {.interrupt = [&] { return channel.reason(); }});
      channel.Close(status_);
    });
  }

  absl::Status Wait() {
    if (thread_.joinable()) thread_.join();
    return status_;
  }

  Channel channel;

 private:
  Executor& executor_;
  Plan plan_;
  bool has_started_ = false;
  absl::Status status_;
  std::jthread thread_;
};

class DecodedStream final : public Store, private Sink {
 public:
  DecodedStream(Executor& executor, Plan plan, Input input)
      : input_(std::move(input)), run_(executor, std::move(plan)) {}

  Access access() const override { return Access::kSequential; }
  Index size() const override { return input_.store->size(); }
  // A client reads every byte, in order.
  absl::Status Read(Index /*offset*/, std::span<std::byte> into) override {
    run_.Start({input_}, *this);
    return run_.channel.Receive(into);
  }
  absl::Status Finish() override { return run_.Wait(); }

 private:
  absl::Status Begin(std::span<const OutputSpec> /*outputs*/) override { return absl::OkStatus(); }
  absl::Status Write(int /*output*/, Index /*offset*/, const SharedBytes& data) override {
    return run_.channel.Send(data.bytes);
  }

  Input input_;
  BackgroundRun run_;
};

// One output of a download, as the local run reads it: all of it, in order.
class DownloadedStream final : public Store {
 public:
  DownloadedStream(std::optional<BackgroundRun>& run, Index size) : run_(run), size_(size) {}

  Access access() const override { return Access::kSequential; }
  Index size() const override { return size_; }
  absl::Status Read(Index /*offset*/, std::span<std::byte> into) override {
    return run_->channel.Receive(into);
  }

 private:
  std::optional<BackgroundRun>& run_;
  Index size_;
};

// Shows one output of a chunked sink as the only one.
class OneOutput final : public ChunkedSink {
 public:
  OneOutput(ChunkedSink& all, int output)
      : ChunkedSink({}, {all.layouts()[output]}), all_(all), output_(output) {}

  absl::Status Begin(std::span<const OutputSpec> /*outputs*/) override { return absl::OkStatus(); }
  absl::StatusOr<std::span<const std::byte>> EncodeChunk(
      int /*output*/, std::span<const std::byte> chunk,
      std::span<std::byte> scratch) const override {
    return all_.EncodeChunk(output_, chunk, scratch);
  }
  absl::Status PutChunk(int /*output*/, const Indices& position,
                        std::span<const std::byte> encoded) override {
    return all_.PutChunk(output_, position, encoded);
  }
  bool StoresChunksApart(int /*output*/) const override { return all_.StoresChunksApart(output_); }

 private:
  ChunkedSink& all_;
  int output_;
};

// Gives each output a run of its own.
class EncodingSink final : public Sink {
 public:
  EncodingSink(Executor& executor, ChunkedSink& chunked) : executor_(executor), chunked_(chunked) {}

  Access access() const override { return Access::kSequential; }

  // Plans them all, so that a chunk that is too large is refused before the upload.
  absl::Status Begin(std::span<const OutputSpec> outputs) override {
    REAXIS_RETURN_IF_ERROR(chunked_.Begin(outputs));
    planned_.clear();
    for (const OutputSpec& output : outputs) {
      const Input input{.spec = output.spec,
                        .store = std::make_shared<DownloadedStream>(run_, DataBytes(output.spec))};
      REAXIS_ASSIGN_OR_RETURN(
          Plan plan, Executor::MakePlan(Chain(), {&input, 1}, Access::kRandom, executor_.limits(),
                                        {}, chunked_.layouts().subspan(planned_.size(), 1)));
      planned_.emplace_back(input, std::move(plan));
    }
    return absl::OkStatus();
  }

  absl::Status Write(int output, Index offset, const SharedBytes& data) override {
    auto& [input, plan] = planned_[output];
    if (offset == 0) {
      run_.emplace(executor_, std::move(plan));
      run_->Start({input}, target_.emplace(chunked_, output));
    }
    REAXIS_RETURN_IF_ERROR(run_->channel.Send(data.bytes));
    const bool is_last = offset + std::ssize(data.bytes) == input.store->size();
    return is_last ? run_->Wait() : absl::OkStatus();
  }

  // The run reads `run_`, so it must end before that is destroyed.
  ~EncodingSink() override {
    if (!run_) return;
    run_->channel.Close(absl::OkStatus());
    run_->Wait().IgnoreError();
  }

 private:
  Executor& executor_;
  ChunkedSink& chunked_;
  std::vector<std::pair<Input, Plan>> planned_;
  std::optional<OneOutput> target_;
  std::optional<BackgroundRun> run_;
};

absl::StatusOr<Input> StreamFromChunks(Executor& executor, const Input& input) {
  REAXIS_ASSIGN_OR_RETURN(
      Plan plan, Executor::MakePlan(Chain(), {&input, 1}, Access::kSequential, executor.limits()));
  Input streamed = input;
  streamed.store = std::make_shared<DecodedStream>(executor, std::move(plan), input);
  streamed.column_major = streamed.big_endian = false;
  return streamed;
}

}  // namespace

absl::Status RunWithStreams(Executor& executor, std::span<const Input> inputs, Sink& sink,
                            absl::FunctionRef<absl::Status(std::span<const Input>, Sink&)> call) {
  std::vector<Input> sent(inputs.begin(), inputs.end());
  for (Input& input : sent) {
    if (ChunksOf(input) == nullptr) continue;
    REAXIS_ASSIGN_OR_RETURN(input, StreamFromChunks(executor, input));
  }
  auto* chunked = dynamic_cast<ChunkedSink*>(&sink);
  if (chunked == nullptr) return call(sent, sink);
  EncodingSink encoder(executor, *chunked);
  return call(sent, encoder);
}

}  // namespace reaxis::cli
